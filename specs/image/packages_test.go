package image_test

import (
	"archive/zip"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/sandbox/image"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

const indexPassword = "index-password-0123456789"

// privateIndex serves one package, greeting, to those who have the password.
func privateIndex(w http.ResponseWriter, r *http.Request) {
	const wheel = "/greeting-1.0-py3-none-any.whl"
	switch _, password, _ := r.BasicAuth(); {
	case password != indexPassword:
		w.WriteHeader(http.StatusUnauthorized)
	case r.URL.Path == "/greeting/":
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, `<!DOCTYPE html><a href="`+wheel+`">wheel</a>`)
	case r.URL.Path == wheel:
		archive := zip.NewWriter(w)
		for name, content := range map[string]string{
			"greeting.py":                     "TEXT = 'hello'\n",
			"greeting-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n",
			"greeting-1.0.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
			"greeting-1.0.dist-info/RECORD":   "",
		} {
			file, _ := archive.Create(name)
			_, _ = io.WriteString(file, content)
		}
		_ = archive.Close()
	default:
		http.NotFound(w, r)
	}
}

var _ = Describe("Packages added from a private index", Ordered, func() {
	var profile sandbox.Profile
	build := func(ctx SpecContext, requirements []byte) error {
		return image.Build(ctx, profile, image.Options{NoPull: true, Requirements: requirements, Progress: GinkgoWriter})
	}
	packages := func() string {
		return docker("image", "inspect", "--format", `{{index .Config.Labels "brz.packages"}}`, profile.Image)
	}

	BeforeAll(func(ctx SpecContext) {
		harness.RequireImage("brz-default")
		index := httptest.NewTLSServer(http.HandlerFunc(privateIndex))
		DeferCleanup(index.Close)
		authority := filepath.Join(GinkgoT().TempDir(), "ca.pem")
		Expect(os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: index.Certificate().Raw}), 0o600)).To(Succeed())
		GinkgoT().Setenv("PIP_CERT", authority)
		GinkgoT().Setenv("PIP_INDEX_URL", strings.Replace(index.URL, "://", "://me:"+indexPassword+"@", 1))

		profile = ownProfile()
		// The long marker makes a label of more than one Dockerfile line.
		Expect(build(ctx, []byte("greeting; os_name != '"+strings.Repeat("x", 50_000)+"'"))).To(Succeed())
	})

	It("can be imported, and are named in a label", func() {
		Expect(python(profile.Image, "import greeting; print(greeting.TEXT)")).To(Equal("hello"))
		Expect(packages()).To(Equal("greeting"))
	})

	It("do not leave the index's password in any layer", func() {
		saved := harness.Program("bash", "-o", "pipefail", "-c", `docker save "$0" | grep -aoF -e "$1" -e "TEXT = 'hello'" | sort -u`,
			profile.Image, indexPassword).Succeeds()
		Expect(saved).NotTo(ContainSubstring(indexPassword))
		Expect(saved).To(ContainSubstring("hello"), "the search must see into the layers")
	})

	It("stay when the image is rebuilt from a newer recipe with no requirements file", func(ctx SpecContext) {
		derive(profile.Image, "FROM "+profile.Image+"\nLABEL brz.recipe=older")
		older := id(profile.Image)
		DeferCleanup(remove, older)
		Expect(build(ctx, nil)).To(Succeed())
		Expect(id(profile.Image)).NotTo(Equal(older))
		Expect(python(profile.Image, "import greeting; print(greeting.TEXT)")).To(Equal("hello"))
	})

	It("stay when a later build fails, whose error gives pip's reason", func(ctx SpecContext) {
		before := id(profile.Image)
		err := build(ctx, []byte("greeting==2.0"))
		Expect(err).To(MatchError(ContainSubstring("No matching distribution found for greeting==2.0")))
		Expect(err.Error()).NotTo(ContainSubstring(indexPassword))
		Expect(id(profile.Image)).To(Equal(before))
	})

	It("are removed by a build with an empty requirements file", func(ctx SpecContext) {
		DeferCleanup(remove, id(profile.Image))
		Expect(build(ctx, []byte{})).To(Succeed())
		Expect(packages()).To(BeEmpty())
		Expect(python(profile.Image, "import importlib.util; print(importlib.util.find_spec('greeting'))")).To(Equal("None"))
	})
})
