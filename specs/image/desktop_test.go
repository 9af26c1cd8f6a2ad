package image_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/sandbox/image"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("An image that a sleeping Docker Desktop lists, but calls missing,", func() {
	var profile sandbox.Profile
	// asleep answers so for the names or ids that match, and lets nothing be built.
	asleep := func(pattern string) string {
		return harness.DockerWrapper(`[[ $1 != build ]] || { echo "it was built again" >&2; exit 1; }
if [[ $2 == inspect && ${!#} == ` + pattern + ` ]]; then echo "Error response from daemon: No such image: ${!#}" >&2; exit 1; fi`)
	}
	BeforeEach(func() {
		harness.RequireImage("brz-default")
		profile = sandbox.Profiles()[0]
	})

	It("is found by its id, and is not built again", func(ctx SpecContext) {
		engine := asleep("brz-*")
		Expect(image.Build(ctx, profile, image.Options{Docker: []string{engine}, NoPull: true})).To(Succeed())
		Expect(harness.Brz("run", "-").Env("BRZ_DOCKER="+engine, "BRZ_NO_PULL=1").Stdin("print(6 * 7)").Succeeds()).To(Equal("42\n"))
	})

	It("is not built again if its id does not help, and the error says to wake Docker Desktop", func(ctx SpecContext) {
		const fix = "start any container to wake it"
		engine := asleep("*")
		Expect(image.Build(ctx, profile, image.Options{Docker: []string{engine}, NoPull: true})).To(MatchError(ContainSubstring(fix)))
		out := harness.Brz("run", "-").Env("BRZ_DOCKER="+engine, "BRZ_NO_PULL=1").Stdin("pass").Run()
		Expect(out).To(And(HaveField("Code", 125), HaveField("Stderr", And(ContainSubstring(fix), Not(ContainSubstring("Building"))))))
	})

	It("is not mistaken for another tag of its name", func(ctx SpecContext) {
		profile = ownProfile()
		docker("tag", "brz-default", profile.Image+":old")
		DeferCleanup(remove, profile.Image+":old")
		_, err := sandbox.New(ctx, sandbox.Config{Profiles: []sandbox.Profile{profile}})
		Expect(err).To(MatchError(ContainSubstring("brz image build")))
	})
})
