// Package budget charges all that a server holds to the key that it is held for.
//
// Content is in memory only while it is worked on. Whatever waits, for a worker or for a slow reader, waits
// in a [Spool]. A request is refused only before it has run: a result waits for room, and is never dropped.
//
// No two requests can wait for each other. Whoever waits for a body's room has a deadline or holds
// none of it, and whoever has room for an answer waits for no other room.
package budget

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
)

// The sizes of the pools. docs/operations.md adds them up.
const (
	// defaultBodies has room for two bodies with the 64 MiB of files that the largest shipped profile takes.
	defaultBodies = 192 << 20
	defaultSpool  = 4 << 30
	answersSize   = 96 << 20
	buffersSize   = 32 << 20
	// minRequests is the size of the pool for requests, unless a key may have so many that they need more.
	minRequests = 256 << 20
)

const (
	// Small is the size up to which a body or an answer never waits behind large ones.
	Small = 64 << 10
	// RequestBytes is what any request holds: its goroutines, and the buffers of two TLS connections.
	RequestBytes = 128 << 10
	// TokenBytes is what a JSON token counts for beside its text. The two tokens of {} can become several structs.
	TokenBytes = 96
	// copies is how many times its size a body or an answer takes while it is decoded and encoded.
	copies = 2
)

// Config sets up a [Budget].
type Config struct {
	Bodies   int64         // the bytes of large bodies, as sent; zero means 192 MiB
	Spool    int64         // the bytes on disk; zero means 4 GiB
	Requests int           // how many one key may have under way
	Wait     time.Duration // for a body's room
}

// requestsSize lets one key, which gets half, have all its requests each with a body that is just small.
func (c Config) requestsSize() int64 {
	return max(minRequests, int64(c.Requests)*2*(RequestBytes+copies*Small))
}

// OverDefault returns how much more memory than the default config this one lets a server hold.
func (c Config) OverDefault() int64 {
	return copies*max(c.Bodies-defaultBodies, 0) + c.requestsSize() - minRequests
}

// Budget is one server's.
type Budget struct {
	wait     time.Duration
	requests *pool // what every request holds, with its headers and a small body
	bodies   *pool // large bodies
	answers  *pool // large answers, from before they are decoded until they are encoded again
	buffers  *pool // spools in memory
	disk     *pool // spools on disk
}

// New makes a budget.
func New(config Config) *Budget {
	b := &Budget{
		wait:     config.Wait,
		requests: newPool(config.requestsSize()),
		bodies:   newPool(cmp.Or(max(config.Bodies, 0), defaultBodies)),
		answers:  newPool(answersSize),
		buffers:  newPool(buffersSize),
		disk:     newPool(cmp.Or(max(config.Spool, 0), defaultSpool)),
	}
	b.answers.inTurn = true
	return b
}

// Account is what one request, or one chunk of a job, holds. Its methods are safe for concurrent use.
// A nil Account has no bounds, and keeps everything in memory.
type Account struct {
	budget *Budget
	key    string

	request, body, answer atomic.Int64
	forwards, keeps       atomic.Bool

	mu     sync.Mutex
	spools map[*Spool]struct{}
	closed bool
}

// Open starts an account, which the caller must close. A nil budget gives a nil account.
func (b *Budget) Open(key string) *Account {
	if b == nil {
		return nil
	}
	return &Account{budget: b, key: key}
}

// Close gives back all that the account holds.
func (a *Account) Close() {
	if a == nil {
		return
	}
	a.mu.Lock()
	spools := a.spools
	a.spools, a.closed = nil, true
	a.mu.Unlock()
	for spool := range spools {
		spool.Close()
	}
	a.releaseAnswer()
	a.budget.bodies.add(a.key, -a.body.Swap(0))
	a.budget.requests.add(a.key, -a.request.Swap(0))
}

// Charge counts memory that the request holds until it ends. It does not wait, since waiting takes memory too.
func (a *Account) Charge(bytes int64) error {
	if a == nil {
		return nil
	}
	if !a.budget.requests.tryTake(a.key, bytes) {
		return api.Errorf(api.CodeBusy, "busy: this key's requests under way fill its share of the server's memory; wait for one to end")
	}
	a.request.Add(bytes)
	return nil
}

// Refund undoes a [Account.Charge] before the request ends.
func (a *Account) Refund(bytes int64) {
	if a != nil {
		a.request.Add(-bytes)
		a.budget.requests.add(a.key, -bytes)
	}
}

// HoldAnswer takes room for an answer, in place of the one before. It fails only if the context ends.
// Others wait for that room, so release it before any wait for a caller, a model or a run.
func (a *Account) HoldAnswer(ctx context.Context, size int64) error {
	if a == nil || size <= Small {
		return nil
	}
	a.releaseAnswer()
	taken, ok := a.budget.answers.take(ctx, a.key, size, 0)
	if !ok {
		return context.Cause(ctx)
	}
	a.answer.Add(taken)
	return nil
}

// ReleaseAnswer says that the answer is in a spool, or is no longer needed.
func (a *Account) ReleaseAnswer() {
	if a != nil && !a.keeps.Load() {
		a.releaseAnswer()
	}
}

func (a *Account) releaseAnswer() { a.budget.answers.add(a.key, -a.answer.Swap(0)) }

// KeepAnswer is for one who holds on to an answer that a backend yielded. Its room then stays until the account is closed.
func (a *Account) KeepAnswer() {
	if a != nil {
		a.keeps.Store(true)
	}
}

// CheckBacklog refuses new work for a key whose spools have passed its share.
func (a *Account) CheckBacklog() error {
	if a == nil || (!a.budget.disk.overShare(a.key) && !a.budget.buffers.farOver(a.key)) {
		return nil
	}
	return api.Errorf(api.CodeBusy, "busy: this key's unread answers and unfinished runs fill its share of %s; "+
		"read or drop those answers, or raise BRZ_SPOOL_BUDGET", sandbox.FormatSize(a.budget.disk.size))
}

type accountKey struct{}

// With returns a context whose calls are charged to the account.
func With(ctx context.Context, account *Account) context.Context {
	return context.WithValue(ctx, accountKey{}, account)
}

// Of returns the context's account, or nil.
func Of(ctx context.Context) *Account {
	account, _ := ctx.Value(accountKey{}).(*Account)
	return account
}

// Link is embedded in a gateway's backend. Through it, work that no request stands for finds the gateway's budget.
type Link struct{ budget atomic.Pointer[Budget] }

func (l *Link) link() *Link { return l }

// Attach makes this the budget that [Behind] finds through the link.
func (b *Budget) Attach(link *Link) { link.budget.Store(b) }

// Behind returns the budget of the gateway whose backend this is, or nil.
func Behind(backend any) *Budget {
	if linked, ok := backend.(interface{ link() *Link }); ok {
		return linked.link().budget.Load()
	}
	return nil
}
