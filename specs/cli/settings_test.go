package cli_test

import (
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

func dryRun(env ...string) harness.Command { return harness.Brz("run", "--dry-run", "-").Env(env...) }

func matches(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	slices.Sort(found)
	return slices.Compact(found)
}

var _ = Describe("brz", func() {
	DescribeTable("does not start, and names the setting and its accepted form but never its value, given",
		func(name, value, form string) {
			out := dryRun(name + "=" + value).Run()
			expectFailure(out, name+" must ", form)
			Expect(out.Stderr).NotTo(ContainSubstring("hunter2"))
		},
		EntryDescription("%[1]s=%[2]s"),
		Entry(nil, "BRZ_CONCURRENCY", "0", "from 1"),
		Entry(nil, "BRZ_POOL", "-1", "from 0"),
		Entry(nil, "BRZ_QUEUE", "hunter2", "whole number"),
		Entry(nil, "BRZ_NO_PULL", "hunter2", "true or false"),
		Entry(nil, "BRZ_TEMPERATURE", "NaN", "from 0 to 2"),
		Entry(nil, "BRZ_DRAIN_DELAY", "-5s", "30s"),
		Entry(nil, "BRZ_SESSION_IDLE", "0", "above 0"),
		Entry(nil, "BRZ_BODY_BUDGET", "256", "256MiB"),
		Entry(nil, "BRZ_LOG_LEVEL", "loud", "debug, info"),
		Entry(nil, "BRZ_LISTEN", "8080", "HOST:PORT"),
		Entry(nil, "BRZ_WORKER_NAME", "a.b", "letters"),
		Entry(nil, "BRZ_URL", "localhost:8080", "https://host"),
		Entry(nil, "BRZ_WORKER_URL", "http://user:hunter2@localhost", "no user"),
		Entry(nil, "BRZ_DOCKER", `sudo "hunter2`, "quotes closed"),
		Entry(nil, "BRZ_DOCKER", "docker #hunter2", "# quoted"),
		Entry(nil, "BRZ_WORKER_TOKEN", "hunter2", "32 or more"),
		Entry(nil, "BRZ_WORKER_TOKEN_FILE", "hunter2", "readable file"),
		Entry(nil, "BRZ_API_KEYS", "hunter2-hunter2-hunter2", "name:key"),
		Entry(nil, "BRZ_API_KEYS", "a:0123456789abcdef,b:hunter2", "entry 2"),
		Entry(nil, "BRZ_API_KEYS", "a:hunter2-hunter2-1,b:hunter2-hunter2-1", "repeats"),
	)

	It("treats an empty setting as unset, trims a padded one, and ignores names without BRZ_", func() {
		Expect(dryRun("BRZ_DOCKER=", "BRZ_POOL= 1\r", "DOCKER=other", "URL=nonsense", "POOL=x").Succeeds()).To(HavePrefix("docker run "))
	})

	It("splits BRZ_DOCKER as a shell would", func() {
		Expect(dryRun(`BRZ_DOCKER=sudo -n "/opt/my brz" gate`).Succeeds()).To(HavePrefix("sudo -n '/opt/my brz' gate run "))
	})

	It("warns of an unknown setting, and goes on", func() {
		Expect(dryRun("BRZ_TOKEN=hunter2").Run()).To(And(
			HaveField("Code", 0), HaveField("Stderr", And(ContainSubstring("BRZ_TOKEN is not a setting"), Not(ContainSubstring("hunter2"))))))
	})

	It("reads a secret from NAME_FILE, even in UTF-16, and refuses one that is also in NAME", func() {
		keys := "BRZ_API_KEYS_FILE=" + file(asPowerShell("spec:"+harness.Key+"\nother:"+harness.OtherKey+"\n"))
		server := harness.Serve("BRZ_API_KEYS", keys)
		Expect(server.As(harness.OtherKey).Get("/v1/info").Status).To(Equal(200))
		expectFailure(dryRun(keys, "BRZ_API_KEYS=spec:"+harness.Key).Run(), "both set")
	})

	It("hides every secret from the Docker client, and passes on the other variables", func() {
		seen := file("")
		script("pass").Env(
			"BRZ_DOCKER="+harness.DockerWrapper("env >> "+seen), "PLAIN=kept",
			"BRZ_API_KEY=hunter2", "BRZ_API_KEYS=a:hunter2-hunter2-1", "BRZ_INFERENCE_KEY_FILE="+file("hunter2"), "BRZ_MISTYPED_KEY=hunter2",
			"VULTR_INFERENCE_API_KEY=hunter2", "BRZ_WORKER_TOKEN=hunter2"+harness.Token, "BRZ_NATS_URL=nats://a:hunter2@localhost",
		).Succeeds()
		Expect(matches(`(?m)^(\w+)=(?:.*hunter2|kept$)`, contentOf(seen))).To(Equal([]string{"PLAIN"}))
	})

	It("reads exactly the settings that docs/settings.md lists", func() {
		read := matches(`envconfig:"(\w+)"`, contentOf(harness.Root(), "server/cmd/brz/internal/setting/settings.go"))
		rows := strings.Join(matches("(?m)^\\| (`[A-Z][^|]*)", contentOf(harness.Root(), "docs/settings.md")), "")
		Expect(read).To(ContainElement("BRZ_LISTEN"))
		Expect(matches("`(\\w+)`", rows)).To(Equal(read))
	})
})

var _ = Describe("BRZ_PROFILE_FILE", func() {
	It("can change a shipped profile, and define another whose limits are enforced", func() {
		profiles := "BRZ_PROFILE_FILE=" + file("[default]\nmemory = '200 MB'\n\n[terse]\nbase = 'judge'\noutput = '1KiB'\n")
		Expect(dryRun(profiles).Succeeds()).To(ContainSubstring(" --memory 200m --cpus 0.5 "))
		out := script("print('x' * 2000)", "-p", "terse").Env(profiles).Run()
		Expect(out.Stdout).To(HaveLen(1024))
		Expect(out.Code).To(Equal(137))
	})

	It("takes the example in docs/settings.md", func() {
		example := matches("(?s)```toml\n(.*?)```", contentOf(harness.Root(), "docs/settings.md"))[0]
		Expect(dryRun("BRZ_PROFILE_FILE="+file(example), "BRZ_PROFILES=geo,default").Succeeds()).To(ContainSubstring(" --cpus 2 "))
	})

	It("is named in the error, with the line and the key, when it has a mistake", func() {
		expectFailure(dryRun("BRZ_PROFILE_FILE="+file("[default]\n\nmemroy = '1GiB'")).Run(), "BRZ_PROFILE_FILE", `line 3: unknown key "memroy"`)
		expectFailure(dryRun("BRZ_PROFILES=default,nope").Run(), "BRZ_PROFILES", `"nope"`)
	})
})
