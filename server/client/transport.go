package client

import (
	"net"
	"net/http"
	"time"

	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// newTransport gives up on a peer whose kernel stops answering, however long a healthy run takes.
// It speaks HTTP/1.1, where a slow stream holds up no other.
func newTransport(config Config) *http.Transport {
	patience, proxy := 30*time.Second, http.ProxyFromEnvironment
	if config.Worker {
		patience, proxy = wire.LinkTimeout, nil
	}
	dialer := net.Dialer{
		Timeout:         patience,
		KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: patience * 2 / 5, Interval: patience / 5, Count: 3},
		Control:         limitUnacknowledged(patience),
	}
	tlsConfig := config.TLS.Clone()
	if tlsConfig != nil {
		tlsConfig.NextProtos = nil
	}
	return &http.Transport{
		Proxy: proxy, DialContext: dialer.DialContext,
		TLSClientConfig: tlsConfig, TLSHandshakeTimeout: 2 * patience,
		MaxIdleConnsPerHost: 256, IdleConnTimeout: 30 * time.Second,
		ExpectContinueTimeout:  wire.MaxSilence, // it outlasts the wait for a session's turn
		MaxResponseHeaderBytes: 32 << 10, DisableCompression: true,
	}
}
