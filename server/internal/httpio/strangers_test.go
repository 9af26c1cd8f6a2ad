package httpio_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/server/internal/httpio"
	"github.com/blast-radius-zero/brz/server/worker"
)

var _ = DescribeTable("A server closes the oldest connections that no key answers for, and goes on serving, when there are too many", func(count, kept int, sent string) {
	onFakeClock(func(t *testing.T) {
		handler, err := worker.New(worker.Config{Backend: &backend{takes: time.Second, ended: make(chan error, 2)}, Token: secret})
		Expect(err).NotTo(HaveOccurred())
		port, server := listener{make(chan net.Conn), make(chan struct{})}, &http.Server{Handler: handler}
		limited := httpio.LimitStrangers(server, port)
		go func() { _ = server.Serve(limited) }()
		t.Cleanup(func() { _ = server.Close() })

		running := post(port, len(request), request)
		var strangers []net.Conn
		for range count {
			synctest.Wait()
			conn, _ := port.dial(context.Background(), "", "")
			Expect(io.WriteString(conn, sent)).To(Equal(len(sent)))
			strangers = append(strangers, conn)
		}
		synctest.Wait()
		for i, conn := range strangers {
			isOpen := conn.SetDeadline(time.Time{}) == nil
			Expect(isOpen).To(Equal(i >= count-kept), "connection %d", i)
		}
		expectAnswer(running, time.Second, 200)
		expectAnswer(post(port, len(request), request), time.Second, 200)
	})()
},
	Entry("that have said little", 1100, 1023, "G"),
	Entry("that have sent 30 kB of headers", 100, 85, fmt.Sprint("GET / HTTP/1.1\r\n", strings.Repeat("a:"+strings.Repeat("b", 96)+"\r\n", 300))),
)

var _ = It("A server does not close a quiet connection because of uploads that it has refused", func() {
	onFakeClock(func(t *testing.T) {
		handler, err := worker.New(worker.Config{Backend: &backend{}, Token: secret})
		Expect(err).NotTo(HaveOccurred())
		port, server := listener{make(chan net.Conn), make(chan struct{})}, &http.Server{Handler: handler}
		limited := httpio.LimitStrangers(server, port)
		go func() { _ = server.Serve(limited) }()
		t.Cleanup(func() { _ = server.Close() })

		quiet, _ := port.dial(context.Background(), "", "")
		for range 40 {
			conn, _ := port.dial(context.Background(), "", "")
			go func() { _, _ = io.Copy(io.Discard, conn) }()
			_, err := io.WriteString(conn, "POST /v1/execute HTTP/1.1\r\nHost: brz\r\nContent-Length: 1000000\r\n\r\n"+strings.Repeat(" ", 100<<10))
			Expect(err).NotTo(HaveOccurred())
		}
		synctest.Wait()
		Expect(quiet.SetDeadline(time.Time{})).To(Succeed())
		time.Sleep(time.Minute) // until the server has let go of the uploads
	})()
})
