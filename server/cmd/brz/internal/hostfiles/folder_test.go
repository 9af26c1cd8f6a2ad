package hostfiles_test

import (
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/hostfiles"
)

var _ = Describe("A folder for results", func() {
	var dir string
	var folder *hostfiles.Folder
	BeforeEach(func() {
		dir = filepath.Join(GinkgoT().TempDir(), "out")
		var err error
		folder, err = hostfiles.OpenFolder(dir, false)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(folder.Close)
	})

	It("refuses a name that leaves it, whoever checked before", func() {
		for _, name := range []string{"../x", "a/../../x", filepath.Join(dir, "../x"), `..\x`, ""} {
			Expect(folder.Save(sandbox.File{Name: name})).Error().To(HaveOccurred(), name)
		}
		Expect(os.ReadDir(filepath.Dir(dir))).To(HaveLen(1))
		Expect(os.ReadDir(dir)).To(BeEmpty())
	})

	DescribeTable("keeps the second of two files",
		func(first, second, saved string) {
			Expect(folder.Save(sandbox.File{Name: first, Content: []byte("1")})).To(Equal(folder.Path(first)))
			Expect(folder.Save(sandbox.File{Name: second, Content: []byte("2")})).To(Equal(folder.Path(saved)))
			Expect(os.ReadFile(folder.Path(first))).To(BeEquivalentTo("1"))
			Expect(os.ReadFile(folder.Path(saved))).To(BeEquivalentTo("2"))
		},
		Entry("of one name", "a/b.png", "a/b.png", "a/b-2.png"),
		Entry("of one hidden name", ".env", ".env", ".env-2"),
		Entry("of the longest name", strings.Repeat("売", 85), strings.Repeat("売", 85), strings.Repeat("売", 73)+"-2"),
		Entry("where the first is its folder", "a", "a/b", "a-b"),
		Entry("where it is the first's folder", "a/b", "a", "a-2"),
	)
})
