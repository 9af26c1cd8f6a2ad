package daemon

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/pki"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/setting"
	"github.com/blast-radius-zero/brz/server/internal/httpio"
)

// listener is a port that is open, and not yet served.
type listener struct {
	net.Listener
	tls *tls.Config // nil means plain HTTP
}

// tlsLoader is [pki.GatewayServer] or [pki.WorkerServer].
type tlsLoader func(cert, key, clientCA string) (*tls.Config, error)

func (d Daemon) listen(defaultAddress setting.Address, loadTLS tlsLoader) (port listener, err error) {
	address := string(cmp.Or(d.Listen, defaultAddress))
	if port.tls, err = loadTLS(d.TLSCert, d.TLSKey, d.TLSClientCA); err != nil {
		return port, err
	}
	if err := pki.CheckListen(address, port.tls, bool(d.AllowPlainHTTP)); err != nil {
		return port, err
	}
	if port.Listener, err = net.Listen("tcp", address); err != nil {
		return port, fmt.Errorf("%w; set BRZ_LISTEN to a free HOST:PORT of this machine", err)
	}
	return port, nil
}

// url is where a client on this machine reaches the server.
func (l listener) url() string {
	scheme := "http://"
	if l.tls != nil {
		scheme = "https://"
	}
	if address, ok := l.Addr().(*net.TCPAddr); ok && address.IP.IsUnspecified() {
		return fmt.Sprint(scheme, "localhost:", address.Port)
	}
	return scheme + l.Addr().String()
}

// stopTime is how long a request that is cut off at shutdown may take to remove its containers and end.
const stopTime = 10 * time.Second

// drainer is a handler whose /readyz can be told to answer 503.
type drainer interface {
	http.Handler
	Drain()
	AwaitTools(context.Context)
}

// serveHTTP serves until the context ends. It then fails /readyz, goes on accepting for BRZ_DRAIN_DELAY
// so that a load balancer can notice, and gives the requests under way BRZ_DRAIN_TIMEOUT to end.
func (d Daemon) serveHTTP(ctx context.Context, port listener, handler drainer) error {
	// These limits free what a silent peer holds, and are far above what a slow network needs.
	// A read or write timeout would cut streams, so the handlers set a deadline for each read and write.
	var serving sync.RWMutex // read-locked by each request
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			serving.RLock()
			defer serving.RUnlock()
			handler.ServeHTTP(w, r)
		}),
		TLSConfig:         port.tls,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    32 << 10,
		HTTP2: &http.HTTP2Config{
			SendPingTimeout: 30 * time.Second, WriteByteTimeout: time.Minute,
			MaxReceiveBufferPerConnection: httpio.ReceiveWindow, MaxReadFrameSize: 16 << 10,
		},
		ErrorLog: slog.NewLogLogger(d.Log.Handler(), slog.LevelWarn),
	}
	port.Listener = httpio.LimitStrangers(server, port.Listener)
	d.checkSpool()
	d.Log.Info("listening", "address", port.Addr().String(), "url", port.url())
	failed := make(chan error, 1)
	go func() {
		if port.tls != nil {
			failed <- server.ServeTLS(port, "", "")
		} else {
			failed <- server.Serve(port)
		}
	}()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}

	handler.Drain()
	delay, timeout := time.Duration(d.DrainDelay), time.Duration(d.DrainTimeout)
	d.Log.Info("draining; a second signal stops at once", "delay", delay.String(), "timeout", timeout.String())
	time.Sleep(delay)
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	handler.AwaitTools(draining)
	if server.Shutdown(draining) != nil {
		d.Log.Warn("stopping the requests that outlasted BRZ_DRAIN_TIMEOUT")
	}
	err := server.Close()

	// Close ends the requests' contexts and does not wait. They have yet to write their audit and log lines.
	stopped := make(chan struct{})
	go func() {
		serving.Lock()
		defer serving.Unlock()
		close(stopped)
	}()
	select {
	case <-stopped:
	case <-time.After(stopTime):
		d.Log.Warn("some requests did not stop in time, so their audit and log lines are missing")
	}
	return err
}
