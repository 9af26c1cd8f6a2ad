package image_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"golang.org/x/sync/errgroup"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/sandbox/image"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("Building an image", func() {
	Context("on the real engine", func() {
		BeforeEach(func() { harness.RequireImage("brz-default") })

		It("happens once, however many callers ask at the same time or later", func(ctx SpecContext) {
			profile, progress := ownProfile(), gbytes.NewBuffer()
			build := func() error { return image.Build(ctx, profile, image.Options{NoPull: true, Progress: progress}) }
			var group errgroup.Group
			for range 3 {
				group.Go(build)
			}
			Expect(group.Wait()).To(Succeed())
			Expect(build()).To(Succeed())
			Expect(strings.Count(string(progress.Contents()), "Building the image")).To(Equal(1))
			Expect(python(profile.Image, "print(6 * 7)")).To(Equal("42"))
		})

		It("never replaces an image that brz did not build, even one derived from brz's", func(ctx SpecContext) {
			profile := ownProfile()
			derive(profile.Image, "FROM brz-default\nENV MINE=1")
			before := id(profile.Image)
			err := image.Build(ctx, profile, image.Options{NoPull: true, Requirements: []byte("six")})
			Expect(err).To(MatchError(ContainSubstring("brz did not build")))
			Expect(id(profile.Image)).To(Equal(before))
		})
	})

	DescribeTable("uses the data recipe", func(ctx SpecContext, change func(*sandbox.Profile), want bool) {
		engine, profile := newStandIn(""), sandbox.Profiles()[2]
		change(&profile)
		Expect(image.Build(ctx, profile, engine.Options)).To(Succeed())
		Expect(strings.Contains(engine.context()["shipped.txt"], "pandas==")).To(Equal(want))
	},
		Entry("for brz-data, whatever the profile lists", func(p *sandbox.Profile) { p.Packages = nil }, true),
		Entry("for an image of another name whose profile lists the data packages", func(p *sandbox.Profile) { p.Image = "mine" }, true),
		Entry("for no other image", func(p *sandbox.Profile) { p.Image, p.Packages = "mine", []string{"numpy"} }, false),
	)

	DescribeTable("uses the contest recipe, on a pulled Debian 12", func(ctx SpecContext, change func(*sandbox.Profile), want bool) {
		engine, profile, progress := newStandIn(`echo "$@" >&2`), sandbox.Profiles()[3], gbytes.NewBuffer()
		change(&profile)
		engine.NoPull, engine.Progress = false, progress
		Expect(image.Build(ctx, profile, engine.Options)).To(Succeed())
		Expect(strings.Contains(engine.context()["shipped.txt"], "sortedcontainers==")).To(Equal(want))
		Expect(strings.Contains(string(progress.Contents()), "BASE=docker.io/library/debian:bookworm-slim")).To(Equal(want))
	},
		Entry("for brz-contest, whatever the profile lists", func(p *sandbox.Profile) { p.Packages = nil }, true),
		Entry("for a copy of the profile with an image of its own", func(p *sandbox.Profile) { p.Image = "mine" }, true),
		Entry("for no profile that only lists the same packages", func(p *sandbox.Profile) { p.Image, p.Stack = "mine", 0 }, false),
	)

	Context("with no base image", func() {
		const noBase = `[[ $1 != image ]] || { echo "No such image" >&2; exit 1; }` + "\n"
		mmdebstrap := func(script string) {
			path := harness.DockerWrapper(script)
			Expect(os.Rename(path, filepath.Join(filepath.Dir(path), "mmdebstrap"))).To(Succeed())
			GinkgoT().Setenv("PATH", filepath.Dir(path)+":"+os.Getenv("PATH"))
		}
		BeforeEach(func() { mmdebstrap("echo a system; exit 0") })

		It("pulls Debian", func(ctx SpecContext) {
			engine := newStandIn(noBase)
			engine.NoPull = false
			Expect(image.Build(ctx, sandbox.Profiles()[0], engine.Options)).To(Succeed())
			Expect(engine.read("calls")).To(MatchRegexp(`(?s)pull \S+/debian:trixie-slim\n.*BASE=\S+/debian:trixie-slim`))
			Expect(engine.read("imported")).To(BeEmpty())
		})

		DescribeTable("makes the base with mmdebstrap", func(ctx SpecContext, noPull bool) {
			engine := newStandIn(noBase + `[[ $1 != pull ]] || exit 1`)
			engine.NoPull = noPull
			Expect(image.Build(ctx, sandbox.Profiles()[0], engine.Options)).To(Succeed())
			Expect(strings.Contains(engine.read("calls"), "pull")).To(Equal(!noPull))
			Expect(engine.read("imported")).To(Equal("a system\n"))
			Expect(engine.read("calls")).To(ContainSubstring("BASE=brz-base:trixie"))
		},
			Entry("when the pull fails", false),
			Entry("when told not to pull", true),
		)

		It("imports nothing from an mmdebstrap that fails", func(ctx SpecContext) {
			mmdebstrap("echo half a system; echo 'E: no mirror' >&2; exit 1")
			engine := newStandIn(noBase)
			Expect(image.Build(ctx, sandbox.Profiles()[0], engine.Options)).To(MatchError(ContainSubstring("E: no mirror")))
			Expect(engine.read("calls")).NotTo(ContainSubstring("import"))
		})
	})

	It("names the fix when the engine is down", func(ctx SpecContext) {
		engine := newStandIn(`echo "Cannot connect to the Docker daemon" >&2; exit 1`)
		Expect(image.Build(ctx, sandbox.Profiles()[0], engine.Options)).To(MatchError(ContainSubstring("the Docker engine is not running; start it")))
	})

	It("passes proxies by name, so that no password is among the arguments", func(ctx SpecContext) {
		GinkgoT().Setenv("HTTPS_PROXY", "http://me:secret@127.0.0.1:1")
		engine := newStandIn("")
		Expect(image.Build(ctx, sandbox.Profiles()[0], engine.Options)).To(Succeed())
		Expect(engine.read("calls")).To(And(ContainSubstring("--build-arg HTTPS_PROXY "), Not(ContainSubstring("secret"))))
	})

	It("stops when it is cancelled, and says so", func(ctx SpecContext) {
		engine := newStandIn(`[[ $1 != build ]] || exec sleep 600`)
		building, cancel := context.WithCancel(ctx)
		defer cancel()
		done := make(chan error, 1)
		go func() { done <- image.Build(building, sandbox.Profiles()[0], engine.Options) }()
		Eventually(engine.read, harness.Patience).WithArguments("calls").Should(ContainSubstring("build "))
		cancel()
		Eventually(done, harness.Patience).Should(Receive(Satisfy(func(err error) bool { return errors.Is(err, context.Canceled) })))
	})
})
