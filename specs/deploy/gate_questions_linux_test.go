package deploy_test

import (
	"crypto/rand"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/sandbox/gate"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = DescribeTableSubtree("The gate's questions to the engine", Ordered, Label("docker"), func(client string, calls []string) {
	var (
		run    []string
		config gate.Config
		log    string
	)
	// engine notes each command, lets the script change its answer, and starts no container.
	engine := func(script string) []string {
		return []string{harness.DockerWrapper(`echo "$1" >>` + log + `; [[ $1 != run ]] || exit 0` + "\n" + client + "\n" + script)}
	}
	pass := func(ctx SpecContext) error {
		_, err := gate.Run(ctx, config, run, nil, io.Discard, io.Discard)
		return err
	}
	docker := func(args ...string) { harness.Program("docker", args...).Succeeds() }

	BeforeAll(func() {
		harness.RequireImage("brz-default")
		run = libraryRun()
	})
	BeforeEach(func() {
		folder := GinkgoT().TempDir()
		log = filepath.Join(folder, "calls")
		config = gate.Config{Docker: engine(""), LockFile: filepath.Join(folder, "lock")}
	})

	It("take no more processes than they must", func(ctx SpecContext) {
		Expect(pass(ctx)).To(Succeed())
		Expect(strings.Fields(read(log))).To(Equal(calls))
	})

	It("refuse an image's id as soon as its name is gone or means another", func(ctx SpecContext) {
		config.Profiles = sandbox.Profiles()[:1]
		name := "brz-spec/" + strings.ToLower(rand.Text()) + ":1"
		config.Profiles[0].Image = name
		docker("tag", "brz-default", name)
		DeferCleanup(func() { harness.Program("docker", "rmi", name).Run() })
		Expect(pass(ctx)).To(Succeed())

		docker("rmi", name)
		Expect(pass(ctx)).To(MatchError(ContainSubstring("is not the id of the image")))
		harness.Program("docker", "import", "-", name).Stdin(strings.Repeat("\x00", 1024)).Succeeds()
		Expect(pass(ctx)).To(MatchError(ContainSubstring("is not the id of the image")))
	})

	It("count a container that no gate started and that is not running", func(ctx SpecContext) {
		name := run[slices.Index(run, "--name")+1]
		docker("create", "--network", "none", "--label", "brz", "--name", name, "brz-default", "true")
		DeferCleanup(docker, "rm", name)
		Expect(pass(ctx)).To(MatchError(ContainSubstring("is in use")))
	})

	It("refuse an engine that would drop a limit", func(ctx SpecContext) {
		config.Docker = engine(`docker "$@" | sed -u 's/"PidsLimit":true/"PidsLimiX":true/'; exit`)
		Expect(pass(ctx)).To(MatchError(ContainSubstring("without the process limit")))
	})
},
	Entry("through one connection", "", []string{"system", "run"}),
	Entry("with a client that has no dial-stdio", `[[ $1 != system ]] || exit 1`, []string{"system", "info", "image", "ps", "run"}),
	Entry("with an engine that is not Docker's", `if [[ $1 == system ]]; then docker "$@" | sed -u 's,^Server: Docker/,Server: Libpod/,'; exit; fi`,
		[]string{"system", "info", "image", "ps", "run"}),
)

var _ = It("The gate names the fix on a host whose only Docker is outside the standard folders, as the snap is", Label("root", "docker"), func() {
	machine := newHost()
	machine.sh(`for file in /usr/local/sbin/docker /usr/local/bin/docker /usr/sbin/docker /usr/bin/docker; do
		[ ! -e $file ] || mount --bind /dev/null $file
	done`)
	out := machine.on(harness.Brz("gate", "info", "--format", "{{json .}}")).Run()
	Expect(out).To(And(HaveField("Code", 125), HaveField("Stderr", MatchRegexp("install the package docker.io.*snap"))))
})

var _ = It("brz's own packages do little before main, since the gate starts twice for each run", func() {
	trace := harness.Brz("version").Env("GODEBUG=inittrace=1").Run().Stderr
	var allocated int
	for _, found := range regexp.MustCompile(`init github.com/blast-radius-zero/.* (\d+) bytes`).FindAllStringSubmatch(trace, -1) {
		bytes, _ := strconv.Atoi(found[1])
		allocated += bytes
	}
	Expect(allocated).To(And(BeNumerically(">", 0), BeNumerically("<", 1<<20)), "compile large regular expressions when first used:\n"+trace)
})
