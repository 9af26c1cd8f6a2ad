package httpio_test

import (
	"context"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var suite *testing.T

func TestDeadlines(t *testing.T) {
	suite = t
	RegisterFailHandler(Fail)
	RunSpecs(t, "Deadlines")
}

// onFakeClock runs a spec under [synctest], whose clock jumps ahead whenever every goroutine waits.
// A wait for a real socket or for a mutex does not count, and would hang the spec.
func onFakeClock(spec func(t *testing.T)) func() {
	return func() {
		synctest.Test(suite, func(t *testing.T) {
			defer GinkgoRecover()
			spec(t)
		})
	}
}

// listener accepts connections that are made in memory. They have no buffer, so a write waits for its reader.
type listener struct {
	conns  chan net.Conn
	closed chan struct{}
}

// serve runs a server until the spec ends.
func serve(t *testing.T, handler http.Handler) listener {
	l, server := listener{make(chan net.Conn), make(chan struct{})}, &http.Server{Handler: handler}
	go func() { _ = server.Serve(l) }()
	t.Cleanup(func() {
		_ = server.Close()
		time.Sleep(time.Minute) // for its handlers to end
	})
	return l
}

func (l listener) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	l.conns <- far
	return near, nil
}

func (l listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l listener) Close() error {
	close(l.closed)
	return nil
}

func (l listener) Addr() net.Addr { return &net.UnixAddr{Name: "memory"} }
