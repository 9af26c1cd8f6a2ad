package pki_test

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/pki"
)

func TestPKI(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "PKI")
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func saved(content []byte) string {
	GinkgoHelper()
	path := filepath.Join(GinkgoT().TempDir(), "file.pem")
	Expect(os.WriteFile(path, content, 0o600)).To(Succeed())
	return path
}

func authority(life time.Duration) *pki.Authority {
	return must(pki.NewAuthority(time.Now().Add(life)))
}

// believes checks a server's certificate as a client with that configuration would.
func believes(client *tls.Config, server pki.Identity) error {
	leaf := must(tls.X509KeyPair(server.Cert, server.Key)).Leaf
	_, err := leaf.Verify(x509.VerifyOptions{Roots: client.RootCAs, DNSName: client.ServerName})
	return err
}

var _ = Describe("A gateway's TLS towards its workers", func() {
	var (
		ca  *pki.Authority
		own pki.Identity
	)
	BeforeEach(func() {
		ca = authority(time.Hour)
		own = must(ca.Client())
	})

	It("believes its own workers and balancer, and no other server", func() {
		client := must(pki.WorkerClient(saved(ca.Cert()), saved(own.Cert), saved(own.Key)))
		Expect(believes(client, must(ca.Worker()))).To(Succeed())
		Expect(believes(client, must(ca.Balancer()))).To(Succeed())
		Expect(believes(client, must(ca.Server("queue.example")))).To(MatchError(ContainSubstring("not brz-worker")))
		Expect(believes(client, must(authority(time.Hour).Worker()))).To(MatchError(ContainSubstring("unknown authority")))
	})

	It("believes an old and a new CA in one file", func() {
		next := authority(time.Hour)
		client := must(pki.WorkerClient(saved(slices.Concat(ca.Cert(), next.Cert())), saved(own.Cert), saved(own.Key)))
		Expect(believes(client, must(ca.Worker()))).To(Succeed())
		Expect(believes(client, must(next.Worker()))).To(Succeed())
	})

	DescribeTable("reads files as people save them",
		func(change func(text string) string) {
			file := func(content []byte) string { return saved([]byte(change(string(content)))) }
			Expect(believes(must(pki.WorkerClient(file(ca.Cert()), file(own.Cert), file(own.Key))), must(ca.Worker()))).To(Succeed())
		},
		Entry("from Notepad", func(text string) string { return "\ufeff" + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\r\n") }),
		Entry("from PowerShell", func(text string) string {
			return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))
		}),
	)

	It("refuses an expired certificate, with the date", func() {
		old := must(authority(-time.Hour).Client())
		Expect(pki.WorkerClient(saved(ca.Cert()), saved(old.Cert), saved(old.Key))).Error().
			To(MatchError(MatchRegexp(`^BRZ_WORKER_CERT: .* expired on \d{4}-\d\d-\d\d`)))
	})

	It("refuses the worker's own certificate", func() {
		served := must(ca.Worker())
		Expect(pki.WorkerClient(saved(ca.Cert()), saved(served.Cert), saved(served.Key))).Error().
			To(MatchError(ContainSubstring("is not issued for clientAuth")))
	})

	It("does not repeat a key that was given in place of its path", func() {
		Expect(pki.WorkerClient(saved(ca.Cert()), saved(own.Cert), string(own.Key))).Error().
			To(MatchError(And(HavePrefix("BRZ_WORKER_KEY must be the path"), Not(ContainSubstring("PRIVATE KEY")))))
	})

	It("is not left unused by an http:// URL", func() {
		Expect(pki.CheckWorkerURL("http://127.0.0.1:8081", &tls.Config{}, false)).To(MatchError(ContainSubstring("use https://127.0.0.1:8081")))
	})
})
