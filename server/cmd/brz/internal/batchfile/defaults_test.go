package batchfile

import (
	"io"
	"reflect"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
)

// fill gives a value of any type something other than its zero.
func fill(value reflect.Value) {
	switch kind := value.Type(); value.Kind() {
	case reflect.String:
		value.SetString("x")
	case reflect.Bool:
		value.SetBool(true)
	case reflect.Int, reflect.Int64:
		value.SetInt(1)
	case reflect.Slice:
		value.Set(reflect.MakeSlice(kind, 1, 1))
	case reflect.Map:
		value.Set(reflect.MakeMap(kind))
	case reflect.Pointer:
		value.Set(reflect.New(kind.Elem()))
	case reflect.Func:
		value.Set(reflect.MakeFunc(kind, nil))
	case reflect.Interface:
		value.Set(reflect.ValueOf(io.Discard))
	default:
		Fail("teach fill the type " + kind.String())
	}
}

var _ = Describe("A batch's defaults", func() {
	It("lose no field of a program, whether the line or the defaults set it", func() {
		var full sandbox.Program
		for _, value := range reflect.ValueOf(&full).Elem().Fields() {
			fill(value)
		}
		for _, merged := range []sandbox.Program{withDefaults(full, sandbox.Program{}), withDefaults(sandbox.Program{}, full)} {
			for field, value := range reflect.ValueOf(merged).Fields() {
				Expect(value.IsZero()).To(BeFalse(), "%s is lost", field.Name)
			}
		}
	})

	It("give way to a line's own fields, variables, files and code", func() {
		defaults := sandbox.Program{
			Profile: "data", Timeout: 2, Env: map[string]string{"A": "default", "B": "default"},
			Files: []sandbox.File{{Name: "a"}, {Name: "b"}, {Name: "main.py"}},
		}
		own := sandbox.Program{Code: "pass", Timeout: 1, Env: map[string]string{"A": "own"}, Files: []sandbox.File{{Name: "a", Content: []byte("own")}}}
		Expect(withDefaults(own, defaults)).To(Equal(sandbox.Program{
			Code: "pass", Profile: "data", Timeout: 1, Env: map[string]string{"A": "own", "B": "default"},
			Files: []sandbox.File{{Name: "a", Content: []byte("own")}, {Name: "b"}},
		}))
		Expect(defaults.Env).To(HaveKeyWithValue("A", "default"))
	})
})
