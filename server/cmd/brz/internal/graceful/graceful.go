// Package graceful runs an HTTP server that finishes its work before it stops.
package graceful

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// Handler is a server whose /readyz can be told to answer 503.
type Handler interface {
	http.Handler
	Drain()
}

// Server serves on an open listener.
type Server struct {
	Listener net.Listener
	TLS      *tls.Config // nil means plain HTTP
	Logger   *slog.Logger
	Delay    time.Duration // how long it still accepts after /readyz has turned, for a load balancer to notice
	Timeout  time.Duration // how long the requests under way may then take
}

// URL is where a client on this machine reaches the server.
func (s Server) URL() string {
	scheme := "http://"
	if s.TLS != nil {
		scheme = "https://"
	}
	if address, ok := s.Listener.Addr().(*net.TCPAddr); ok && address.IP.IsUnspecified() {
		return fmt.Sprint(scheme, "localhost:", address.Port)
	}
	return scheme + s.Listener.Addr().String()
}

// Serve serves until the context ends, and then drains.
func (s Server) Serve(ctx context.Context, handler Handler) error {
	// A read or write timeout here would cut streams, so the handlers set a deadline for each read and write.
	server := &http.Server{
		Handler:           handler,
		TLSConfig:         s.TLS,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    32 << 10,
		HTTP2:             &http.HTTP2Config{SendPingTimeout: 30 * time.Second, WriteByteTimeout: time.Minute},
		ErrorLog:          slog.NewLogLogger(s.Logger.Handler(), slog.LevelWarn),
	}
	s.Logger.Info("listening", "address", s.Listener.Addr().String(), "url", s.URL())
	failed := make(chan error, 1)
	go func() {
		if s.TLS != nil {
			failed <- server.ServeTLS(s.Listener, "", "")
		} else {
			failed <- server.Serve(s.Listener)
		}
	}()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}

	handler.Drain()
	s.Logger.Info("draining; a second signal stops at once", "delay", s.Delay.String(), "timeout", s.Timeout.String())
	time.Sleep(s.Delay)
	patience, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.Timeout)
	defer cancel()
	if server.Shutdown(patience) != nil {
		s.Logger.Warn("stopping the requests that outlasted BRZ_DRAIN_TIMEOUT")
	}
	return server.Close()
}
