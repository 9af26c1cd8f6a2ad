package mcptools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// maxMessageBytes holds the largest result that a program may get, which servers send both as text and as a value.
const maxMessageBytes = 32 << 20

// link is one connection to a server.
type link struct {
	session *sdk.ClientSession
	process *process    // nil over HTTP
	broken  atomic.Bool // no later call can work
	close   func()
}

// handshakeVersion is the last that starts with a handshake. Some older servers crash on the opening of a later one.
const handshakeVersion = "2025-11-25"

// connect gives up when the context ends. After that only close ends the link.
func connect(ctx context.Context, e entry) (*link, error) {
	l, err := connectAs(ctx, e, handshakeVersion)
	if refusal(err) != nil {
		if l, err := connectAs(ctx, e, ""); err == nil { // the latest
			return l, nil
		}
	}
	return l, err
}

// The codes of errors that the SDK makes by itself.
const codeRejected, codeClosing = -32005, -32003

// refusal returns the error that the server itself answered with, or nil.
func refusal(err error) *jsonrpc.Error {
	if answer, ok := errors.AsType[*jsonrpc.Error](err); ok && (answer.Code < codeRejected || answer.Code > codeClosing) {
		return answer
	}
	return nil
}

func connectAs(ctx context.Context, e entry, version string) (_ *link, err error) {
	life, end := context.WithCancel(context.WithoutCancel(ctx)) // the older transport over HTTP lasts as long as its context
	defer context.AfterFunc(ctx, end)()
	l, headers := &link{}, &withHeaders{entry: e}
	var transport sdk.Transport
	if e.URL != "" {
		transport = e.overHTTP(headers)
	} else if l.process, err = startProcess(e); err == nil {
		transport = l.process
	} else {
		end()
		return nil, err
	}
	l.close = sync.OnceFunc(func() {
		if l.process != nil {
			l.process.stop()
		}
		if l.session != nil {
			closed := make(chan struct{})
			go func() { _ = l.session.Close(); close(closed) }()
			closedWithin(closed, stopWait) // a server that hangs must not hold brz
		}
		end()
	})
	client := sdk.NewClient(&sdk.Implementation{Name: "brz", Version: "1"}, &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}})
	if l.session, err = client.Connect(life, &exact{Transport: transport}, &sdk.ClientSessionOptions{ProtocolVersion: version}); err != nil {
		l.close()
		return nil, l.explain(cmp.Or(context.Cause(ctx), err))
	}
	headers.version.Store(l.session.InitializeResult().ProtocolVersion)
	go func() {
		_ = l.session.Wait()
		l.broken.Store(true)
	}()
	return l, nil
}

// explain is for the user only, since a server's log may have secrets.
func (l *link) explain(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok { // so may its address
		err = failed.Err
	}
	if l.process != nil && l.process.log.String() != "" {
		return fmt.Errorf("%w; its log ends:\n%s", err, &l.process.log)
	}
	return err
}

func (e entry) overHTTP(headers *withHeaders) sdk.Transport {
	client := &http.Client{Transport: headers}
	path, _, _ := strings.Cut(e.URL, "?")
	if kind := cmp.Or(e.Type, e.Transport); strings.EqualFold(kind, "sse") || kind == "" && strings.HasSuffix(strings.TrimSuffix(path, "/"), "/sse") {
		return &sdk.SSEClientTransport{Endpoint: e.URL, HTTPClient: client, MaxEventSize: maxMessageBytes}
	}
	return &sdk.StreamableClientTransport{Endpoint: e.URL, HTTPClient: client, DisableStandaloneSSE: true, MaxEventSize: maxMessageBytes}
}

// withHeaders adds the file's headers, and the protocol's version, which the SDK leaves out behind [exact].
type withHeaders struct {
	entry
	version atomic.Value
}

func (w *withHeaders) RoundTrip(request *http.Request) (*http.Response, error) {
	if own, err := url.Parse(w.URL); err != nil || request.URL.Scheme != own.Scheme || request.URL.Host != own.Host {
		return nil, fmt.Errorf("it leads on to %s://%s, which would get its headers; give that url if you trust it", request.URL.Scheme, request.URL.Host)
	}
	request = request.Clone(request.Context())
	if version, known := w.version.Load().(string); known {
		request.Header.Set("Mcp-Protocol-Version", version)
	}
	for name, value := range w.Headers {
		request.Header.Set(name, string(value))
	}
	return http.DefaultTransport.RoundTrip(request)
}

// exact keeps each result as the server wrote it. The SDK's own form of one
// rounds large integers, and loses the order of a schema's properties, which is that of the parameters.
type exact struct {
	sdk.Transport
	sdk.Connection
	waiting sync.Map // from a request's id to where its result goes
}

type resultKey struct{}

// exactly returns the result of the last request that send makes.
func exactly(ctx context.Context, send func(context.Context) error) (json.RawMessage, error) {
	var result atomic.Pointer[json.RawMessage]
	ctx, cancel := context.WithCancel(context.WithValue(ctx, resultKey{}, &result))
	defer cancel()
	if err := send(ctx); err != nil || result.Load() == nil {
		return nil, cmp.Or(err, errors.New("it gave no result"))
	}
	return *result.Load(), nil
}

func (e *exact) Connect(ctx context.Context) (_ sdk.Connection, err error) {
	e.Connection, err = e.Transport.Connect(ctx)
	return e, err
}

func (e *exact) Write(ctx context.Context, message jsonrpc.Message) error {
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() && ctx.Value(resultKey{}) != nil {
		e.waiting.Store(request.ID, ctx.Value(resultKey{}))
		context.AfterFunc(ctx, func() { e.waiting.Delete(request.ID) })
	}
	return e.Connection.Write(ctx, message)
}

func (e *exact) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := e.Connection.Read(ctx)
	if response, ok := message.(*jsonrpc.Response); ok {
		waiting, _ := e.waiting.Load(response.ID)
		if result, ok := waiting.(*atomic.Pointer[json.RawMessage]); ok {
			result.Store(&response.Result)
		}
	}
	return message, err
}
