package harness

import (
	"bytes"
	"io"
	"log"
	"net/http/httputil"
	"net/url"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// Proxy passes each request on to the server at the URL, with its Host unchanged.
//
// It reads the whole body first. net/http closes a body as soon as the answer to it begins, and
// a plain [httputil.ReverseProxy] that has yet to see the body's end then cuts that answer off.
func Proxy(to string) *httputil.ReverseProxy {
	GinkgoHelper()
	target, err := url.Parse(to)
	Expect(err).NotTo(HaveOccurred())
	return &httputil.ReverseProxy{ErrorLog: log.New(GinkgoWriter, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Host = r.In.Host
		if r.Out.Body != nil {
			body, _ := io.ReadAll(r.In.Body) // it fails if the caller has left, which also ends the request
			r.Out.Body = io.NopCloser(bytes.NewReader(body))
		}
	}}
}
