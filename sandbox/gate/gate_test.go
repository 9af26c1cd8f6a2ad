package gate

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/sandbox/internal/docker"
)

func TestGate(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "The gate's parser")
}

const (
	goodName  = "brz-0123456789ab"
	goodOwner = "0123456789ab-42-1234-01234567"
)

// goodRun is the library's own command for a profile.
func goodRun(profile string) []string {
	command, err := sandbox.Command(sandbox.Config{}, profile)
	if err != nil {
		panic(err)
	}
	id := "sha256:" + strings.Repeat("a", 64)
	words := strings.NewReplacer("brz-NAME", goodName, "OWNER", goodOwner, "brz-default", id, "brz-data", id, "brz-contest", id)
	return strings.Split(words.Replace(strings.Join(command[1:], "\x00")), "\x00")
}

func acceptsRun(args []string) bool {
	run, ok := variableWords(args)
	return ok && len(matching(sandbox.Profiles(), run, args)) > 0
}

// harmless judges an accepted run without the parser: it is a profile's own command, but for
// three words of plain characters that cannot be flags.
func harmless(args []string) bool {
	return slices.ContainsFunc(sandbox.Profiles(), func(profile sandbox.Profile) bool {
		return slices.EqualFunc(goodRun(profile.Name), args, func(want, got string) bool {
			for _, prefix := range []string{"brz-", "brz.owner=", "sha256:"} {
				if strings.HasPrefix(want, prefix) {
					rest := strings.TrimPrefix(got, prefix)
					return rest != "" && got[0] != '-' && strings.Trim(rest, "0123456789abcdef-") == ""
				}
			}
			return got == want
		})
	})
}

var _ = Describe("The gate", func() {
	It("accepts the library's run for each profile", func() {
		for _, profile := range sandbox.Profiles() {
			Expect(acceptsRun(goodRun(profile.Name))).To(BeTrue(), profile.Name)
		}
	})

	It("refuses a run with any one word dropped, changed or added", func() {
		good := goodRun("default")
		for i := range good {
			Expect(acceptsRun(slices.Delete(slices.Clone(good), i, i+1))).To(BeFalse(), "without %s", good[i])
			Expect(acceptsRun(slices.Insert(slices.Clone(good), i, "--privileged"))).To(BeFalse(), "before %s", good[i])
			for _, word := range []string{"--privileged", good[i] + "\n", good[i] + ",x", ""} {
				Expect(acceptsRun(slices.Replace(slices.Clone(good), i, i+1, word))).To(BeFalse(), "%q for %s", word, good[i])
			}
		}
	})

	It("accepts no mixture of two profiles' words but a harmless one", func() {
		random := rand.New(rand.NewPCG(8, 8))
		small, large := goodRun("default"), goodRun("data")
		for range 500 {
			mixed := slices.Clone(small)
			for range random.IntN(30) {
				i := random.IntN(len(mixed))
				mixed[i] = large[i]
			}
			Expect(acceptsRun(mixed)).To(Equal(harmless(mixed)), "%q", mixed)
		}
	})

	It("knows the library's queries", func() {
		for _, args := range [][]string{docker.InfoArgs(), docker.ListArgs(), docker.FindArgs(goodName), docker.InspectArgs("brz-data"), docker.FindImageArgs("brz-data")} {
			Expect(isQuery(sandbox.Profiles(), args)).To(BeTrue(), "%q", args)
		}
	})

	DescribeTable("refuses, before it reaches for Docker,", func(ctx SpecContext, args []string) {
		_, err := Run(ctx, Config{Docker: []string{"/no/such/docker"}}, args, nil, nil, nil)
		Expect(err).To(BeAssignableToTypeOf(&Refusal{}))
	},
		Entry("nothing", []string{}),
		Entry("a build", []string{"build", "."}),
		Entry("an exec", []string{"exec", goodName, "sh"}),
		Entry("a listing of all containers", []string{"ps", "-a"}),
		Entry("a search for another name", docker.FindArgs("postgres")),
		Entry("another image", docker.InspectArgs("postgres")),
		Entry("a search for another image", docker.FindImageArgs("postgres")),
		Entry("the removal of another name", docker.RemoveArgs("postgres")),
		Entry("two removals", append(docker.RemoveArgs("postgres"), goodName)),
		Entry("a run of its own", []string{"run", "--privileged", "brz-default"}),
		Entry("another host", append([]string{"-H", "unix:///tmp/other"}, docker.InfoArgs()...)),
	)
})

func FuzzParser(f *testing.F) {
	f.Add(strings.Join(goodRun("default"), "\x00"))
	f.Add(strings.Join(goodRun("data"), "\x00"))
	f.Add(strings.Join(docker.FindArgs(goodName), "\x00"))
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Split(line, "\x00")
		if acceptsRun(args) && !harmless(args) {
			t.Fatalf("accepted the run %q", args)
		}
		if isQuery(sandbox.Profiles(), args) && args[0] != "info" && args[0] != "ps" && args[1] != "inspect" && args[1] != "ls" {
			t.Fatalf("took %q for a query", args)
		}
	})
}
