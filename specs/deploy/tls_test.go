package deploy_test

import (
	"crypto/tls"
	"crypto/x509"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// trusting is a client's TLS that believes the deployment's CA.
func (c config) trusting() *tls.Config {
	GinkgoHelper()
	roots := x509.NewCertPool()
	Expect(roots.AppendCertsFromPEM([]byte(read(c.path("worker/ca.crt"))))).To(BeTrue())
	return &tls.Config{RootCAs: roots}
}

// towardsWorker is a client's TLS that shows the certificate at path.crt, whoever issued it; none for "".
func (c config) towardsWorker(path string) *tls.Config {
	GinkgoHelper()
	client := c.trusting()
	client.ServerName = "brz-worker"
	if path != "" {
		pair, err := tls.LoadX509KeyPair(path+".crt", path+".key")
		Expect(err).NotTo(HaveOccurred())
		client.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	return client
}

var _ = Describe("A server", func() {
	DescribeTable("does not start, and names the TLS setting at fault, when given",
		func(role, name, file, complaint string) {
			written := newConfig("--gateway", "localhost")
			if file != "" {
				file = written.path(file)
			}
			out := written.sourcing(role, harness.Brz(role).Under("env", name+"="+file)).Run()
			Expect(out.Code).To(Equal(125))
			Expect(out.Stderr).To(And(ContainSubstring(name), ContainSubstring(complaint)))
		},
		Entry("no client CA as a worker", "worker", "BRZ_TLS_CLIENT_CA", "", "mutual TLS"),
		Entry("a certificate without its key", "gateway", "BRZ_TLS_KEY", "", "is not set"),
		Entry("another certificate's key", "worker", "BRZ_TLS_KEY", "gateway/client.key", "does not match"),
		Entry("a missing file", "gateway", "BRZ_WORKER_CERT", "gateway/absent.crt", "no such file"),
		Entry("a key in place of the CA", "gateway", "BRZ_WORKER_CA", "gateway/client.key", "holds no certificate"),
	)
})
