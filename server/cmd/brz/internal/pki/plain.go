package pki

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
)

const optIn = "or, on a private network or behind a proxy that ends TLS, set BRZ_ALLOW_PLAIN_HTTP=true"

// CheckListen refuses to serve plain HTTP off loopback, unless BRZ_ALLOW_PLAIN_HTTP allows it.
func CheckListen(address string, config *tls.Config, allowPlain bool) error {
	host, _, _ := net.SplitHostPort(address) // a malformed one has no host, which is not loopback
	if config != nil || allowPlain || IsLoopback(host) {
		return nil
	}
	return fmt.Errorf("BRZ_LISTEN is %s, which other hosts can reach, and there is no TLS: "+
		"set BRZ_TLS_CERT and BRZ_TLS_KEY (`brz init` writes them), %s", address, optIn)
}

// CheckWorkerURL refuses to send the worker's token in plain HTTP off loopback, unless
// BRZ_ALLOW_PLAIN_HTTP allows it, and refuses TLS settings that the URL would leave unused.
func CheckWorkerURL(workerURL string, config *tls.Config, allowPlain bool) error {
	parsed, err := url.Parse(workerURL)
	switch {
	case err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https":
		return errors.New("BRZ_WORKER_URL must be a URL such as https://10.0.0.4:8081")
	case parsed.Scheme == "https" || allowPlain:
		return nil
	case config != nil:
		return fmt.Errorf("BRZ_WORKER_URL starts with http://, so the TLS settings would go unused: use https://%s", parsed.Host)
	case !IsLoopback(parsed.Hostname()):
		return fmt.Errorf("BRZ_WORKER_URL would send the token to %s without TLS: "+
			"use https:// with the files that `brz init` writes, %s", parsed.Host, optIn)
	}
	return nil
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

// IsLoopback reports whether a host name or an IP address is this machine's alone.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
