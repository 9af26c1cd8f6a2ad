// Package httpio reads requests and writes answers for every way in, so that all of them
// have the same bounds on size and slowness, and the same shape of error.
package httpio

import (
	"context"
	"net/http"
	"time"

	"github.com/blast-radius-zero/brz/server/api"
)

// Exchange is what the layers of a server learn about one request.
type Exchange struct {
	Route   string     // the pattern that matched
	Key     string     // the caller's name, once it is known
	Bodies  *Bodies    // the caller's bounds on a body
	Failure *api.Error // what the caller was told, if it was an error

	bodyRead bool
	reserved int64 // of Bodies' budget
}

type exchangeKey struct{}

// Begin starts an exchange, which the caller must End.
func Begin(w http.ResponseWriter, r *http.Request) (context.Context, *Exchange) {
	exchange := &Exchange{bodyRead: r.ContentLength == 0}
	if !exchange.bodyRead { // net/http waits for a body that no handler wanted
		setReadDeadline(w, time.Now().Add(readStall))
	}
	return context.WithValue(r.Context(), exchangeKey{}, exchange), exchange
}

// End gives back the exchange's share of memory.
func (e *Exchange) End() { e.release(e.reserved) }

// ExchangeOf returns the context's exchange, or a blank one.
func ExchangeOf(ctx context.Context) *Exchange {
	if exchange, ok := ctx.Value(exchangeKey{}).(*Exchange); ok {
		return exchange
	}
	return &Exchange{}
}

// Setting a deadline fails only on a closed connection, which the next read or write reports,
// or on a writer that has no connection.

func setReadDeadline(w http.ResponseWriter, deadline time.Time) {
	_ = http.NewResponseController(w).SetReadDeadline(deadline)
}

func setWriteDeadline(w http.ResponseWriter, deadline time.Time) {
	_ = http.NewResponseController(w).SetWriteDeadline(deadline)
}
