package wire

import (
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
)

// The timeouts between a caller, a gateway and a worker. They are here together because each must
// stay on one side of another:
//
//	HeartbeatInterval 2 s < WorkerBodyWait 3 s < LinkTimeout 5 s < MaxSilence 15 s < WriteStall 20 s
//	sandbox.DefaultQueueWait 10 s < FirstKeepAlive 11 s
//	SlowFailure 10 s < docker.Patience 15 s, a sandbox's wait for its engine
const (
	// HeartbeatInterval is the time between the signs of life of a request that is under way.
	HeartbeatInterval = 2 * time.Second
	// LinkTimeout is how long a gateway's kernel lets data to a worker wait before it takes the link for cut.
	LinkTimeout = 5 * time.Second
	// WorkerBodyWait is how long a large body may wait for room in a worker's budget. Nobody reads it
	// meanwhile, and the worker must answer "busy" before the gateway takes that for a cut link.
	WorkerBodyWait = LinkTimeout - 2*time.Second
	// GatewayBodyWait is the same on a gateway, whose callers are more patient: as long as for a slot.
	GatewayBodyWait = sandbox.DefaultQueueWait
	// MaxSilence is how long a gateway waits to hear anything from a worker. It is several heartbeats, and
	// catches what TCP cannot: a frozen worker, or a cut behind a load balancer.
	MaxSilence = 15 * time.Second
	// WriteStall is how long a server waits for a reader to take more of an answer. It outlasts MaxSilence,
	// so that a worker is never the first to give up on a link.
	WriteStall = 20 * time.Second
	// ReadStall is how long a server waits for more of a body. Its clock starts after the wait for room.
	ReadStall = 10 * time.Second
	// FirstKeepAlive is how long a silent stream holds back its headers. It outlasts the default wait
	// for a slot, so that a busy refusal is still an HTTP status and not an event.
	FirstKeepAlive = sandbox.DefaultQueueWait + time.Second
	// SlowFailure tells a worker that failed at once from one that waited in vain for its engine.
	// A caller should not wait that long three times, so a gateway does not repeat such a run.
	SlowFailure = 10 * time.Second
)
