// Package pki makes the private certificates of a deployment, and turns the TLS settings
// into configurations. Its errors name the settings.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"strings"
	"time"
)

// WorkerName is the name in every worker's certificate, whatever its address.
const WorkerName = "brz-worker"

// Authority is a private CA. Its key lives only in memory, so once the process has ended
// nobody can add a certificate to the deployment.
type Authority struct {
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

// Identity is a certificate and its private key, in PEM.
type Identity struct{ Cert, Key []byte }

// NewAuthority makes a CA which, like all that it issues, is valid until the given time.
func NewAuthority(expires time.Time) (*Authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		// The name is unique, so that an old and a new CA can stand in one file.
		Subject:   pkix.Name{CommonName: "brz CA " + rand.Text()[:8]},
		NotBefore: time.Now().Add(-24 * time.Hour), // a new VM's clock may be behind
		NotAfter:  expires,
		KeyUsage:  x509.KeyUsageCertSign,
		IsCA:      true, BasicConstraintsValid: true, MaxPathLenZero: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	cert, err := x509.ParseCertificate(der)
	return &Authority{cert, key}, err
}

// Cert returns the CA's certificate, in PEM.
func (a *Authority) Cert() []byte { return encode("CERTIFICATE", a.cert.Raw) }

// Worker issues the certificate that workers serve. It cannot be a client's, so a
// compromised worker cannot call another.
func (a *Authority) Worker() (Identity, error) {
	return a.issue(WorkerName, x509.ExtKeyUsageServerAuth)
}

// Client issues the certificate that a gateway shows to workers.
func (a *Authority) Client() (Identity, error) {
	return a.issue("brz-gateway", x509.ExtKeyUsageClientAuth)
}

// Balancer issues the certificate of a load balancer, which is a worker to the gateways
// and a client to the workers.
func (a *Authority) Balancer() (Identity, error) {
	return a.issue(WorkerName, x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth)
}

// Server issues the certificate that a gateway or a queue serves at a host name or an IP address.
func (a *Authority) Server(host string) (Identity, error) {
	if strings.EqualFold(host, WorkerName) {
		return Identity{}, fmt.Errorf("%s is the name in the workers' certificates; choose another", WorkerName)
	}
	return a.issue(host, x509.ExtKeyUsageServerAuth)
}

func (a *Authority) issue(host string, uses ...x509.ExtKeyUsage) (Identity, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Identity{}, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: fmt.Sprintf("%.64s", host)},
		NotBefore: a.cert.NotBefore, NotAfter: a.cert.NotAfter,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: uses,
		BasicConstraintsValid: true,
	}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.cert, key.Public(), a.key)
	if err != nil {
		return Identity{}, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	return Identity{Cert: encode("CERTIFICATE", der), Key: encode("PRIVATE KEY", private)}, err
}

func encode(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}
