package pki

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/url"
	"strings"
)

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

// CheckQueueURL refuses to send programs and a password off loopback without TLS, unless
// BRZ_ALLOW_PLAIN_HTTP allows it. Its errors quote no part of the URL, which may hold the password.
func CheckQueueURL(urls string, config *tls.Config, allowPlain bool) error {
	for text := range strings.SplitSeq(urls, ",") {
		if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
			text = "nats://" + text
		}
		parsed, err := url.Parse(text)
		switch {
		case err != nil || parsed.Scheme != "nats" && parsed.Scheme != "tls" || parsed.Hostname() == "" ||
			len(parsed.Path) > len("/") || strings.ContainsAny(text, "?#"):
			return errors.New("BRZ_NATS_URL must be a URL such as nats://127.0.0.1:4222 or tls://USER:PASSWORD@HOST:4222, " +
				"with any punctuation in the password percent-encoded")
		case parsed.Scheme == "nats" && config == nil && !allowPlain && !IsLoopback(parsed.Hostname()):
			return errors.New("BRZ_NATS_URL would send programs to another host without TLS: " +
				"use tls:// with the files that `brz init --nats HOST` writes, " + optIn)
		}
	}
	return nil
}
