// Package client calls a gateway or a worker with the methods of [sandbox.Sandbox] and
// [generator.Generator]: the same types, and errors that answer [errors.Is] and [errors.As] the same way.
//
//	box, err := client.New(client.Config{URL: "https://brz.example.com", Key: key})
//	if err != nil {
//		return err
//	}
//	result, err := box.Run(ctx, sandbox.Program{Code: "print(6 * 7)"})
//
// An error that a server sent is also an [api.Error]. Answers are checked and bounded, not trusted.
package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"unicode"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// Config sets up a [Client].
type Config struct {
	URL string      // such as "https://brz.example.com"
	Key string      // a gateway's key, or a worker's token
	TLS *tls.Config // nil means the system's roots

	// Worker makes this a gateway's link to its workers. It names each call's [sandbox.Caller],
	// uses no proxy, notices a cut link within seconds, repeats a busy or lost run twice at
	// most, and reports a refused token as [sandbox.ErrUnavailable].
	Worker bool
	// MaxAnswerBytes bounds one answer, or one result of a batch. Zero means 128 MiB from a
	// worker, and 1 GiB from a gateway, whose answer to a task holds every attempt's files.
	MaxAnswerBytes int64
}

// Client is safe for concurrent use.
type Client struct {
	config       Config
	transport    *http.Transport // not an http.Client, so that no redirect is ever followed
	peer, advice string          // for errors: who did not answer, and what to check
}

// New checks the config. It does not call the server: see [Client.Ready].
func New(config Config) (*Client, error) {
	base, err := url.Parse(config.URL)
	if err != nil || (base.Scheme != "http" && base.Scheme != "https") || base.Hostname() == "" ||
		base.User != nil || strings.ContainsAny(config.URL, "?#") {
		return nil, errors.New("the server's URL must look like https://HOST or http://HOST:PORT, with no password, query or fragment")
	}
	if config.Key == "" || strings.ContainsFunc(config.Key, unicode.IsControl) {
		return nil, errors.New("the server's key must be one line of text")
	}
	config.URL = strings.TrimSuffix(strings.TrimRight(config.URL, "/"), "/v1")
	peer, advice, maxAnswer := "the server at "+config.URL, "check that it is running, and the URL (BRZ_URL)", int64(1<<30)
	if config.Worker { // its address is not for a gateway's callers to see
		peer, advice = "the worker", "check that `brz worker` is running, and the gateway's BRZ_WORKER_URL and TLS settings"
		maxAnswer = 128 << 20
	}
	config.MaxAnswerBytes = cmp.Or(config.MaxAnswerBytes, maxAnswer)
	return &Client{config, newTransport(config), peer, advice}, nil
}

// Close drops the idle connections. Calls under way go on.
func (c *Client) Close() error {
	c.transport.CloseIdleConnections()
	return nil
}

// Info describes the server's sandbox.
func (c *Client) Info(ctx context.Context) (sandbox.Info, error) {
	var answer api.Info
	if err := c.do(ctx, call{route: wire.Info, answer: &answer, small: true, repeatable: true}); err != nil {
		return sandbox.Info{}, err
	}
	info, err := answer.Parse()
	return info, c.malformed(err)
}

// Ready returns nil if the server can run code and accepts the key.
func (c *Client) Ready(ctx context.Context) error {
	err := c.do(ctx, call{route: wire.Ready, answer: &struct{}{}, small: true})
	if err == nil {
		_, err = c.Info(ctx)
	}
	return err
}
