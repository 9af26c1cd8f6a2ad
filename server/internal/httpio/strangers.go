package httpio

import (
	"container/list"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
)

// ReceiveWindow is how much of a body an HTTP/2 connection takes in before a handler reads it.
const ReceiveWindow = 1 << 20

// What a connection holds while no key answers for it.
const (
	strangersBytes  = 64 << 20 // all of them together
	connectionBytes = 64 << 10 // goroutines, buffers and TLS
	// parsedBytes is the memory for each byte of a request's head, if that is all tiny headers.
	parsedBytes = 24
	// maxUnparsed is the most that counts of what was received: more is no head, and is not kept.
	maxUnparsed = 2 * ReceiveWindow / parsedBytes
)

// LimitStrangers bounds the memory of connections that no key answers for: those that are idle, still sending
// their headers, or on a route that needs no key. Past the bound it closes the oldest. To refuse the newest instead
// would let anyone lock the callers out. Serve the listener that it returns.
func LimitStrangers(server *http.Server, port net.Listener) net.Listener {
	server.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		if secure, ok := conn.(*tls.Conn); ok {
			conn = secure.NetConn()
		}
		return context.WithValue(ctx, connectionKey{}, conn)
	}
	return &strangers{Listener: port}
}

type connectionKey struct{}

type strangers struct {
	net.Listener
	mu     sync.Mutex
	total  int64
	oldest list.List // of the connections that weigh something
}

func (s *strangers) Accept() (net.Conn, error) {
	conn, err := s.Listener.Accept()
	if err != nil {
		return nil, err
	}
	limitUnsent(conn)
	c := &connection{Conn: conn, all: s}
	c.change(func() {})
	return c, nil
}

// connection's fields are guarded by the lock of all.
type connection struct {
	net.Conn
	all *strangers

	admitted atomic.Int64 // the requests under way that are charged to a key; also read without the lock
	unparsed int64        // the bytes received since the last request began or ended
	visits   int64        // the memory of the other requests under way
	unread   int64        // the parts of their bodies that HTTP/2 may hold, which share one window
	inBody   bool         // an HTTP/1 request is under way, so what comes is its body, and is not kept
	closed   bool

	weight int64
	place  *list.Element
}

// change edits the connection, weighs it again, and closes the oldest until the rest fit.
func (c *connection) change(edit func()) {
	s := c.all
	var evicted []*connection
	s.mu.Lock()
	edit()
	c.weigh()
	for s.total > strangersBytes {
		oldest := s.oldest.Front().Value.(*connection) //nolint:forcetypeassert // the list holds nothing else
		oldest.closed = true
		oldest.weigh()
		evicted = append(evicted, oldest)
	}
	s.mu.Unlock()
	for _, oldest := range evicted {
		_ = oldest.Conn.Close() // its goroutine sees that, and ends
	}
}

func (c *connection) weigh() {
	weight := c.visits + min(c.unread, ReceiveWindow)
	if c.closed {
		weight = 0
	} else if c.admitted.Load() == 0 {
		weight += connectionBytes + parsedBytes*min(c.unparsed, maxUnparsed)
	}
	c.all.total, c.weight = c.all.total+weight-c.weight, weight
	if weight == 0 && c.place != nil {
		c.all.oldest.Remove(c.place)
		c.place = nil
	} else if weight > 0 && c.place == nil {
		c.place = c.all.oldest.PushBack(c)
	}
}

// heard counts a sign of use, which makes the connection the youngest. It needs the lock.
func (c *connection) heard(unparsed int64) {
	if c.unparsed = unparsed; c.place != nil {
		c.all.oldest.MoveToBack(c.place)
	}
}

func (c *connection) Read(buffer []byte) (int, error) {
	n, err := c.Conn.Read(buffer)
	if n > 0 && c.admitted.Load() == 0 {
		c.change(func() {
			if !c.inBody {
				c.heard(c.unparsed + int64(n))
			}
		})
	}
	return n, err
}

func (c *connection) Close() error {
	c.change(func() { c.closed = true })
	return c.Conn.Close()
}

// CloseWrite is how net/http lets a sender read the refusal of its body.
func (c *connection) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return nil
}

// visit is one request's part in its connection's weight. It does nothing without [LimitStrangers].
type visit struct {
	conn     *connection
	bytes    int64
	unread   int64
	admitted int64
	http1    bool
}

func beginVisit(r *http.Request) (v visit) {
	if v.conn, _ = r.Context().Value(connectionKey{}).(*connection); v.conn != nil {
		v.http1 = r.ProtoMajor == 1
		v.set(connectionBytes/2+headBytes(r), unreadBytes(r), 0)
	}
	return v
}

func (v *visit) admit() { v.set(0, 0, 1) }
func (v *visit) end()   { v.set(0, 0, 0) }

func (v *visit) set(bytes, unread, admitted int64) {
	if c := v.conn; c != nil {
		c.change(func() {
			c.heard(0)
			c.visits += bytes - v.bytes
			c.unread += unread - v.unread
			c.inBody = v.http1 && bytes > 0
			c.admitted.Add(admitted - v.admitted)
		})
		v.bytes, v.unread, v.admitted = bytes, unread, admitted
	}
}
