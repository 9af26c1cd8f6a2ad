package budget

import (
	"context"
	"slices"
	"sync"
)

// pool is a number of bytes that keys share. A key may hold half of what the other keys leave, so a
// greedy one leaves room for the next. A key that holds nothing may take any amount that fits.
type pool struct {
	size int64
	// inTurn keeps free room for the key whose turn it is, until its amount fits. That suits only a pool whose
	// bytes come back soon: elsewhere one large amount would hold up everyone.
	inTurn bool

	mu     sync.Mutex
	used   int64
	held   map[string]int64
	queues []*queue // of the keys that wait, whose turn is next first
}

type queue struct {
	key    string
	claims []*claim
}

// claim asks for bytes on top of those that its request has already.
type claim struct {
	bytes, has int64
	granted    chan struct{}
}

func newPool(size int64) *pool { return &pool{size: size, held: map[string]int64{}} }

// share is the most that the key may hold. It needs the lock.
func (p *pool) share(key string) int64 { return (p.size - p.used + p.held[key]) / 2 }

// withinShare lets a request that has begun go half as far again. Otherwise requests that fill
// the share between them, and each need a little more, would all wait in vain.
func (p *pool) withinShare(key string, c *claim) bool {
	share := p.share(key)
	if c.has > 0 {
		share += share / 2
	}
	return p.held[key] == c.has || p.held[key]+c.bytes <= share
}

// overShare reports whether [pool.add] has taken the key past its share.
func (p *pool) overShare(key string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.held[key] > max(p.share(key), 0)
}

// farOver reports whether the key holds more than [pool.tryTake] would ever give it.
func (p *pool) farOver(key string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.held[key] > p.size/2
}

// awaited reports whether some claim waits.
func (p *pool) awaited() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(p.queues, func(q *queue) bool { return len(q.claims) > 0 })
}

// tryTake takes the bytes if that needs no wait.
func (p *pool) tryTake(key string, bytes int64) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	fits := p.used+bytes <= p.size && p.withinShare(key, &claim{bytes: bytes})
	if fits {
		p.count(key, bytes)
	}
	return fits
}

// take waits for room, and returns how much it took: an amount larger than the pool takes all of it.
func (p *pool) take(ctx context.Context, key string, bytes, has int64) (taken int64, ok bool) {
	c := &claim{min(bytes, p.size-has), has, make(chan struct{})}
	p.mu.Lock()
	i := slices.IndexFunc(p.queues, func(q *queue) bool { return q.key == key })
	if i < 0 {
		i, p.queues = len(p.queues), append(p.queues, &queue{key: key})
	}
	q := p.queues[i]
	if has > 0 { // those before it may be waiting for what it has
		q.claims = slices.Insert(q.claims, 0, c)
	} else {
		q.claims = append(q.claims, c)
	}
	p.grant()
	p.mu.Unlock()

	select {
	case <-c.granted:
		return c.bytes, true
	case <-ctx.Done():
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if i = slices.Index(q.claims, c); i < 0 { // it was granted meanwhile
		return c.bytes, true
	}
	q.claims = slices.Delete(q.claims, i, i+1)
	p.grant()
	return 0, false
}

// add counts bytes that cannot be refused or, if negative, gives bytes back.
func (p *pool) add(key string, bytes int64) {
	if bytes == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.count(key, bytes)
	p.grant()
}

func (p *pool) count(key string, bytes int64) {
	p.used += bytes
	if p.held[key] += bytes; p.held[key] == 0 {
		delete(p.held, key)
	}
}

// grant serves each key's claims in order, and the keys in turn. It needs the lock.
func (p *pool) grant() {
	for i := 0; i < len(p.queues); {
		switch q := p.queues[i]; {
		case len(q.claims) == 0:
			p.queues = slices.Delete(p.queues, i, i+1)
		case !p.withinShare(q.key, q.claims[0]):
			i++
		case p.used+q.claims[0].bytes <= p.size:
			p.count(q.key, q.claims[0].bytes)
			close(q.claims[0].granted)
			q.claims = q.claims[1:]
			p.queues = append(slices.Delete(p.queues, i, i+1), q)
		case p.inTurn:
			return
		default:
			i++
		}
	}
}
