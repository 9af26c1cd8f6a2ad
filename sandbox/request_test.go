package sandbox

import (
	"reflect"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("Every field of a program", func() {
	It("reaches the supervisor, unless it is for the host", func() {
		forTheHost := []string{"Profile", "MaxWait", "SkipCleanupWait", "Describe", "OnEvent", "Stdout", "Stderr", "OnExit", "Tools"}
		full := reflect.ValueOf(Program{
			Code: "a", Command: "g", Stdin: "b", Args: []string{"c"}, Env: map[string]string{"d": "e"}, Files: []File{{Name: "f"}}, Timeout: time.Second,
			TruncateOutput: true, Context: "h", Reset: true, CPULimit: time.Second, MemoryLimit: 1, Buffered: true,
		})
		for field, value := range full.Fields() {
			if slices.Contains(forTheHost, field.Name) {
				continue
			}
			var alone Program
			reflect.ValueOf(&alone).Elem().FieldByIndex(field.Index).Set(value)
			for _, inSession := range []bool{false, true} {
				Expect(alone.request(&servedProfile{}, inSession)).NotTo(Equal(Program{}.request(&servedProfile{}, inSession)),
					"Program.request must pass on %s, and this spec must give it a value", field.Name)
			}
		}
	})
})
