package sandbox_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing/iotest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
)

// noise returns so many bytes that are not text, the same each time.
func noise(size int64) io.Reader { return io.LimitReader(rand.NewChaCha8([32]byte{}), size) }

func put(session sandbox.Session, name, content string) {
	GinkgoHelper()
	Expect(sandbox.FilesOf(session).PutFile(ctx, name, strings.NewReader(content), int64(len(content)))).To(Succeed())
}

func get(session sandbox.Session, name string) (string, error) {
	content, size, err := sandbox.FilesOf(session).GetFile(ctx, name)
	if err != nil {
		return "", err
	}
	defer content.Close()
	whole, err := io.ReadAll(content)
	Expect(whole).To(HaveLen(int(size)))
	return string(whole), err
}

func shell(runner sandbox.Runner, command string) sandbox.Result {
	GinkgoHelper()
	return run(runner, sandbox.Program{Command: command})
}

// cramped is the default profile with a /work that is quick to fill.
func cramped() []sandbox.Profile {
	profiles := patient()
	profiles[0].Files, profiles[0].WorkSize = 3<<19, 5<<20
	return profiles
}

type opener interface {
	Open(ctx context.Context, profile string) (sandbox.Session, error)
}

// inputError matches a refusal from the library and from the client alike.
func inputError(field, reason string, tooLarge bool) OmegaMatcher {
	return WithTransform(func(err error) *sandbox.InputError {
		refusal, _ := errors.AsType[*sandbox.InputError](err)
		return refusal
	}, And(Not(BeNil()), refuses(field, reason), HaveField("TooLarge", tooLarge)))
}

var _ = DescribeTableSubtree("A session's files", Ordered, ContinueOnFailure, func(backend func() opener) {
	var (
		session sandbox.Session
		files   sandbox.SessionFiles
	)
	BeforeAll(func() {
		var err error
		session, err = backend().Open(ctx, "")
		Expect(err).NotTo(HaveOccurred())
		files = sandbox.FilesOf(session)
		printed(session, "import os\nx = 41")
	})
	BeforeEach(func() {
		Expect(shell(session, "find /work /tmp -mindepth 1 -delete").Status).To(Equal(sandbox.StatusOK))
	})
	AfterEach(func() {
		Expect(run(session, sandbox.Program{Code: "x"})).To(And(HaveField("Value", "41"), HaveField("StateLost", false), HaveField("Files", BeEmpty())))
	})

	It("go in and come out whole, past the limit on a call's files", func() {
		for _, size := range []int64{0, 1, 512 << 10, 512<<10 + 1, 2 << 20} {
			sent, _ := io.ReadAll(noise(size))
			for _, announced := range []int64{size, -1} {
				Expect(files.PutFile(ctx, "a/b.bin", iotest.HalfReader(bytes.NewReader(sent)), announced)).To(Succeed())
				got, err := get(session, "a/b.bin")
				Expect(got == string(sent), err).To(BeTrue(), "%d bytes", size)
			}
		}
		Expect(run(session, sandbox.Program{Code: "os.path.getsize('a/b.bin')"})).To(And(HaveField("Value", "2097152"), HaveField("FilesOmitted", BeEmpty())))
	})

	It("are listed by name, and deleted", func() {
		put(session, "z", "1")
		printed(session, `os.mkdir('d'); open('d/made', 'w').write('22'); os.symlink('z', 'link'); os.mkfifo('pipe'); open('two\nlines', 'w').close()`)
		Expect(files.ListFiles(ctx)).To(Equal([]sandbox.FileInfo{{Name: "d/made", Size: 2}, {Name: "z", Size: 1}}))
		Expect(files.DeleteFile(ctx, "d/made")).To(Succeed())
		Expect(files.ListFiles(ctx)).To(Equal([]sandbox.FileInfo{{Name: "z", Size: 1}}))
		for _, name := range []string{"d/made", "no/folder"} {
			Expect(files.DeleteFile(ctx, name)).To(MatchError(sandbox.ErrNoFile))
			Expect(get(session, name)).Error().To(MatchError(sandbox.ErrNoFile))
		}
	})

	It("keep odd names", func() {
		for _, name := range []string{"売上, 1.csv", "100%.txt", "a%2Fb", "%2e%2e/x", "what?#&+=;", " ", "...", "-rf", "execute", "*", "{id}", "a/files/b"} {
			put(session, name, name)
			Expect(run(session, sandbox.Program{Code: "print(end=open(input()).read())", Stdin: name}).Stdout).To(Equal(name))
			Expect(get(session, name)).To(Equal(name))
			Expect(files.DeleteFile(ctx, name)).To(Succeed())
		}
	})

	It("may be named under /work, /mnt/data and /home/user", func() {
		put(session, "/mnt/data/a", "1")
		run(session, sandbox.Program{Files: []sandbox.File{file("/home/user/d/b", "22")}})
		Expect(get(session, "/work/d/b")).To(Equal("22"))
		Expect(files.ListFiles(ctx)).To(Equal([]sandbox.FileInfo{{Name: "a", Size: 1}, {Name: "d/b", Size: 2}}))
	})

	It("are never outside /work, whatever the name and the links", func() {
		printed(session, "open('/tmp/kept', 'w').write('mine'); os.symlink('/tmp', 'out'); os.symlink('/tmp/kept', 'link'); os.mkfifo('pipe'); os.mkdir('d')")
		for _, name := range []string{"", "../tmp/kept", "/tmp/kept", "/work/../tmp/kept", "/mnt/data//tmp/kept", "out/kept", "out/new/deep", "a\x00", "d"} {
			refused := inputError("name", "", false)
			Expect(files.PutFile(ctx, name, strings.NewReader("x"), 1)).To(refused, name)
			Expect(get(session, name)).Error().To(refused, name)
			Expect(files.DeleteFile(ctx, name)).To(refused, name)
		}
		Expect(session.Run(ctx, withFiles("out/kept"))).Error().To(inputError("files", "link", false))
		Expect(get(session, "link")).Error().To(inputError("name", "link", false))
		Expect(get(session, "pipe")).Error().To(inputError("name", "special", false))
		put(session, "link", "replaced")
		Expect(files.DeleteFile(ctx, "out")).To(Succeed())
		Expect(shell(session, "cd /tmp; ls -A; cat kept /work/link").Stdout).To(Equal("kept\nminereplaced"))
	})

	DescribeTable("stay as they were after an upload that", func(content func() io.Reader, size int, failure OmegaMatcher) {
		put(session, "a", "earlier")
		Expect(files.PutFile(ctx, "a", content(), int64(size))).To(failure)
		Expect(shell(session, "ls -A; cat a").Stdout).To(Equal("a\nearlier"))
	},
		Entry("breaks off", func() io.Reader { return io.MultiReader(noise(2<<20), iotest.ErrReader(io.ErrUnexpectedEOF)) }, -1, MatchError(io.ErrUnexpectedEOF)),
		Entry("is shorter than announced", func() io.Reader { return noise(2 << 20) }, 3<<20, inputError("body", "announced", false)),
		Entry("is longer than announced", func() io.Reader { return noise(2<<20 + 1) }, 2<<20, inputError("body", "announced", false)),
		Entry("is announced as too large", func() io.Reader { return noise(1 << 40) }, 1<<40, inputError("body", "5 MiB", true)),
		Entry("turns out too large", func() io.Reader { return noise(1 << 40) }, -1, inputError("body", "5 MiB", true)),
	)

	It("stay as they were when a call's file does not fit", func() {
		put(session, "a", "earlier")
		Expect(files.PutFile(ctx, "large", noise(4<<20), -1)).To(Succeed())
		_, err := session.Run(ctx, sandbox.Program{Files: []sandbox.File{{Name: "a", Content: make([]byte, 1<<20+1)}}})
		Expect(err).To(inputError("files", "No space left", false))
		Expect(get(session, "a")).To(Equal("earlier"))
	})

	It("let the next call in after a download that is left halfway", func() {
		Expect(files.PutFile(ctx, "a", noise(4<<20), -1)).To(Succeed())
		content, _, err := files.GetFile(ctx, "a")
		Expect(err).NotTo(HaveOccurred())
		Expect(content.Close()).To(Succeed())

		leaving, leave := context.WithCancel(ctx)
		content, _, err = files.GetFile(leaving, "a")
		leave()
		Expect(err).NotTo(HaveOccurred())
		Expect(files.ListFiles(ctx)).To(HaveLen(1))
		_, err = io.Copy(io.Discard, content)
		Expect(err).To(MatchError(context.Canceled))
	})

	It("do not include one that is mostly holes, and larger than /work", func() {
		printed(session, "open('giant', 'w').truncate(6 << 20)")
		Expect(get(session, "giant")).Error().To(inputError("name", "holes", true))
	})

	It("are not read again unless a call has opened them for writing", func() {
		Expect(files.PutFile(ctx, "put", noise(1<<20), -1)).To(Succeed())
		printed(session, "for n in range(20): open(f'made{n}', 'w').write('a' * 5000)")
		// Any read moves an access time that is older than the file's last change.
		printed(session, "for name in os.listdir(): os.utime(name, (1, 2))\nopen('made0').read()")
		Expect(printed(session, "print([name for name in os.listdir() if os.stat(name).st_atime != 1])")).To(Equal("['made0']\n"))
	})

	It("come back from a call that changed them, however it did that", func() {
		content := strings.Repeat("a", 100_000)
		for _, name := range []string{"same", "rewritten", "backdated", "mapped", "held", "aliased", "cut", "swapped"} {
			put(session, name, content)
		}
		changed := func(code string) []string {
			GinkgoHelper()
			result := run(session, sandbox.Program{Code: code})
			Expect(result.Status).To(Equal(sandbox.StatusOK), result.Stderr)
			return append(names(result.Files), result.FilesOmitted...)
		}
		Expect(changed(`
import mmap, zlib
def mapping(name):
    with open(name, "r+b") as file: pages = mmap.mmap(file.fileno(), 0)
    pages[0], pages[-1]  # after a read, a write causes no fault and so sets no time
    return pages
def sealed(data): open("sealed", "wb").write(data + zlib.crc32(data).to_bytes(4, "little"))
sealed(b"one")
open("sparse", "w").truncate(1 << 20)
open("large", "w").write("a" * (2 << 20))
held, sparse, large = mapping("held"), mapping("sparse"), mapping("large")
os.mkdir("__pycache__"); os.link("aliased", "__pycache__/alias")`)).To(ConsistOf("sealed", "sparse", "large"))
		Expect(changed("pass")).To(BeEmpty())
		Expect(changed(`
open("same").read()
open("rewritten", "w").write("a" * 100_000)
times = os.stat("backdated")
open("backdated", "r+").write("b")
os.utime("backdated", ns=(times.st_atime_ns, times.st_mtime_ns))
mapping("mapped")[0] = mapping("__pycache__/alias")[0] = held[0] = sparse[-1] = large[-1] = 1
os.truncate("cut", 5); os.truncate("cut", 100_000)
open("new", "w").write("b" * 100_000); os.rename("new", "swapped")
sealed(b"two")`)).To(ConsistOf("backdated", "mapped", "held", "aliased", "cut", "swapped", "sealed", "sparse", "large"))
		Expect(changed("held[0] = 2\nfor pages in held, sparse, large: pages.close()")).To(ConsistOf("held"))
	})
},
	Entry("in the library", func() opener { return newBox(sandbox.Config{Profiles: cramped()}) }),
	Entry("behind a gateway and a worker", func() opener {
		path := filepath.Join(GinkgoT().TempDir(), "profiles.toml")
		Expect(os.WriteFile(path, []byte("[default]\nfiles = '1.5MiB'\nwork = '5MiB'"), 0o644)).To(Succeed())
		return behindAGateway("BRZ_PROFILE_FILE=" + path)
	}),
	Entry("under gVisor", Label("gvisor"), func() opener {
		requireGVisor()
		return newBox(sandbox.Config{Runtime: "runsc", Profiles: cramped()})
	}),
)
