package mcp

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/blast-radius-zero/brz/server/internal/httpio"
	"github.com/blast-radius-zero/brz/server/internal/names"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// Handler serves the tools over streamable HTTP. Mount it behind authentication that names the
// caller with sandbox.WithCaller. Each request stands alone, so any gateway can take any of them.
// It refuses a web page of another origin: see [HandlerWithOrigins].
func Handler(backend Backend) http.Handler {
	return newHandler(backend, http.NewCrossOriginProtection())
}

// HandlerWithOrigins is [Handler] that also serves web pages from these origins, such as "https://chat.example.com".
func HandlerWithOrigins(backend Backend, origins []string) (http.Handler, error) {
	pages := http.NewCrossOriginProtection()
	for _, origin := range origins {
		if err := pages.AddTrustedOrigin(origin); err != nil {
			return nil, fmt.Errorf("%w; write each as https://HOST or http://HOST:PORT", err)
		}
	}
	return newHandler(backend, pages), nil
}

func newHandler(backend Backend, pages *http.CrossOriginProtection) http.Handler {
	t := &tools{
		backend:  func(context.Context) (Backend, error) { return backend, nil },
		kept:     newKept(backend),
		sessions: sessions{keeper: names.Of(backend)},
	}
	server := t.server()
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, MaxRequestBodyBytes: wire.MaxMCPBytes,
		// The SDK's guard against DNS rebinding would refuse a proxy on the same host. Such a page still has no key.
		DisableLocalhostProtection: true,
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if pages.Check(r) != nil && !fromApp(r) {
			refuse(w, http.StatusForbidden, "this gateway does not serve web pages of that origin; add it to BRZ_MCP_ORIGINS")
			return
		}
		answer := &slowAnswer{ResponseWriter: w}
		defer answer.end()
		r, isArray := withMessage(r.WithContext(context.WithValue(r.Context(), answerKey{}, answer)))
		// A key's limits count requests, so a request may hold only one message.
		if isArray {
			refuse(w, http.StatusBadRequest, "a JSON-RPC batch is not accepted; send each message in a request of its own")
			return
		}
		handler.ServeHTTP(answer, r)
	})
}

// fromApp reports whether the origin is that of a desktop app or a browser's extension, such as app://name. No web page has one.
func fromApp(r *http.Request) bool {
	origin, err := url.Parse(r.Header.Get("Origin"))
	return err == nil && origin.Scheme != "" && origin.Scheme != "http" && origin.Scheme != "https"
}

// withMessage reads the body, and returns the request as the SDK should see it.
func withMessage(r *http.Request) (_ *http.Request, isArray bool) {
	ctx := r.Context()
	message, err := io.ReadAll(io.LimitReader(r.Body, wire.MaxMCPBytes+1))
	isArray = bytes.HasPrefix(bytes.TrimLeft(message, " \t\r\n"), []byte("["))
	if err == nil && len(message) <= wire.MaxMCPBytes { // otherwise the SDK says what is wrong
		ctx, message = detach(ctx, message)
	}
	r = r.WithContext(withLife(ctx))
	r.Body = io.NopCloser(bytes.NewReader(message))
	return r, isArray
}

func refuse(w http.ResponseWriter, status int, message string) {
	httpio.WriteJSON(w, status, map[string]any{
		"jsonrpc": "2.0", "id": nil, "error": map[string]any{"code": jsonrpc.CodeInvalidRequest, "message": message},
	})
}
