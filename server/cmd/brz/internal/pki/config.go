package pki

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/hostfiles"
)

// GatewayServer takes BRZ_TLS_CERT, BRZ_TLS_KEY and, optionally, BRZ_TLS_CLIENT_CA.
// Like the other builders, it returns nil if it is given no path.
func GatewayServer(cert, key, clientCA string) (*tls.Config, error) {
	if cert+key+clientCA == "" {
		return nil, nil
	}
	own, err := loadPair(file{"BRZ_TLS_CERT", cert}, file{"BRZ_TLS_KEY", key}, x509.ExtKeyUsageServerAuth)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, Certificates: own}
	if clientCA != "" {
		config.MinVersion, config.ClientAuth = tls.VersionTLS13, tls.RequireAndVerifyClientCert
		if config.ClientCAs, err = loadPool(file{"BRZ_TLS_CLIENT_CA", clientCA}); err != nil {
			return nil, err
		}
	}
	return config, nil
}

// WorkerServer takes BRZ_TLS_CERT, BRZ_TLS_KEY and BRZ_TLS_CLIENT_CA: a worker's TLS is always mutual.
func WorkerServer(cert, key, clientCA string) (*tls.Config, error) {
	if cert+key != "" && clientCA == "" {
		return nil, errors.New("BRZ_TLS_CLIENT_CA is not set: a worker speaks mutual TLS, " +
			"so it needs the CA of its gateway's certificate; `brz init` writes one")
	}
	return GatewayServer(cert, key, clientCA)
}

// WorkerClient takes BRZ_WORKER_CA, BRZ_WORKER_CERT and BRZ_WORKER_KEY, for a gateway's calls
// to its worker, which must have [WorkerName] in its certificate.
func WorkerClient(ca, cert, key string) (*tls.Config, error) {
	if ca+cert+key == "" {
		return nil, nil
	}
	roots, err := loadPool(file{"BRZ_WORKER_CA", ca})
	if err != nil {
		return nil, err
	}
	own, err := loadPair(file{"BRZ_WORKER_CERT", cert}, file{"BRZ_WORKER_KEY", key}, x509.ExtKeyUsageClientAuth)
	if err != nil {
		return nil, err
	}
	return &tls.Config{MinVersion: tls.VersionTLS13, RootCAs: roots, ServerName: WorkerName, Certificates: own}, nil
}

// GatewayClient takes BRZ_CA, for the CLI's calls to a gateway whose CA the system does not trust.
func GatewayClient(ca string) (*tls.Config, error) {
	if ca == "" {
		return nil, nil
	}
	roots, err := loadPool(file{"BRZ_CA", ca})
	if err != nil {
		return nil, err
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots}, nil
}

// QueueClient takes BRZ_NATS_CA, BRZ_NATS_CERT and BRZ_NATS_KEY, for a gateway's connection to NATS.
// The CA and the pair are each optional.
func QueueClient(ca, cert, key string) (config *tls.Config, err error) {
	if ca+cert+key == "" {
		return nil, nil
	}
	config = &tls.Config{MinVersion: tls.VersionTLS12}
	if ca != "" {
		config.RootCAs, err = loadPool(file{"BRZ_NATS_CA", ca})
	}
	if err == nil && cert+key != "" {
		config.Certificates, err = loadPair(file{"BRZ_NATS_CERT", cert}, file{"BRZ_NATS_KEY", key}, x509.ExtKeyUsageClientAuth)
	}
	return config, err
}

// file is a setting that holds the path of a PEM file.
type file struct{ setting, path string }

func (f file) read() ([]byte, error) {
	if f.path == "" {
		return nil, fmt.Errorf("%s is not set, though other TLS settings are: give the path of its PEM file", f.setting)
	}
	content, err := hostfiles.ReadSecret(f.path, 4<<20) // a system's whole bundle of CAs fits many times
	if err != nil {
		return nil, fmt.Errorf("%s must be the path of a PEM file that this user can read: %w", f.setting, err)
	}
	return content, nil
}

func loadPool(ca file) (*x509.CertPool, error) {
	content, err := ca.read()
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(content) {
		return nil, fmt.Errorf("%s: %s holds no certificate in PEM form (-----BEGIN CERTIFICATE-----)", ca.setting, ca.path)
	}
	return pool, nil
}

func loadPair(cert, key file, use x509.ExtKeyUsage) ([]tls.Certificate, error) {
	certPEM, err := cert.read()
	if err != nil {
		return nil, err
	}
	keyPEM, err := key.read()
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return nil, fmt.Errorf("%s and %s must be a certificate and its unencrypted key, in PEM form: %w", cert.setting, key.setting, err)
	}
	switch uses := pair.Leaf.ExtKeyUsage; {
	case time.Now().After(pair.Leaf.NotAfter):
		return nil, fmt.Errorf("%s: %s expired on %s; renew it, or make new files with `brz init`",
			cert.setting, cert.path, pair.Leaf.NotAfter.Format(time.DateOnly))
	case len(uses) > 0 && !slices.Contains(uses, use) && !slices.Contains(uses, x509.ExtKeyUsageAny):
		return nil, fmt.Errorf("%s: %s is not issued for %v; give the certificate of this end of the connection", cert.setting, cert.path, use)
	}
	return []tls.Certificate{pair}, nil
}
