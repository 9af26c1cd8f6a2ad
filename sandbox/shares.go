package sandbox

import (
	"cmp"
	"slices"
	"time"
)

// staleAfter matters on a machine too small to give every caller a container. There a caller that
// has none may end a session that has been idle this long. Without the delay, two callers would
// end each other's session between any two calls.
const staleAfter = time.Minute

// hasPlace reports whether a caller may take one more of some places, given how many each caller has.
// Places cannot be taken back, so a caller that is below an equal share gets one even past the limit.
func hasPlace(taken map[string]int, caller string, limit int) bool {
	all, callers := 0, 1
	for other, count := range taken {
		if all += count; other != caller && count > 0 {
			callers++
		}
	}
	return all < limit || (limit > 0 && taken[caller] < max(1, limit/callers))
}

// hasQueuePlace reports whether a claim that has just joined its line may stay there.
func (a *admission) hasQueuePlace(c *claim) bool {
	taken := map[string]int{}
	for _, l := range a.lines {
		count := 0
		for _, other := range l.waiting {
			if other != c && other.kind == liveCalls && other.deep == c.deep {
				count++
			}
		}
		taken[l.caller] += count
	}
	if c.deep {
		return hasPlace(taken, c.caller, max(a.queue, deepQueue))
	}
	return hasPlace(taken, c.caller, a.queue)
}

func (a *admission) hasBatchPlace(caller string) bool {
	taken := map[string]int{}
	for _, c := range a.held {
		if c.startsBatch {
			taken[c.caller]++
		}
	}
	return hasPlace(taken, caller, a.maxBatches)
}

// room says whether there is memory for a claim and, for a session, a place.
type room struct {
	claim   *claim
	enough  bool     // there is, once these have ended:
	evicted []*claim // other callers' sessions
	kept    holding  // all that would stay
}

// ready reports whether the room can be had now. No session is ended in the middle of a call.
func (r room) ready() bool {
	return r.enough && !slices.ContainsFunc(r.evicted, func(session *claim) bool { return session.active })
}

// fits always has room for one container, however small the machine.
func (a *admission) fits(used, memory int64) bool {
	used += a.withheld
	return used == 0 || used+memory <= a.budget
}

func (a *admission) roomFor(c *claim) room {
	if !c.isSession() && (c.memory == 0 || a.fits(a.memory, c.memory)) {
		return room{claim: c, enough: true}
	}
	return a.roomAmong(a.held, c)
}

// shutOut reports whether the claim would lack room even if every running program ended.
func (a *admission) shutOut(c *claim) bool {
	return c.memory > 0 && !a.roomAmong(a.sessions(), c).enough
}

func (a *admission) sessions() []*claim {
	return slices.DeleteFunc(slices.Clone(a.held), func(c *claim) bool { return !c.isSession() })
}

// roomAmong finds the sessions that have to end for the claim to fit beside those that are held.
func (a *admission) roomAmong(held []*claim, c *claim) room {
	enough := func(evicted []*claim) bool {
		_, all := holdings(held, evicted)
		return a.fits(all.memory, c.memory) && a.sessionsAllow(all, c)
	}
	r := room{claim: c, enough: enough(nil)}
	for !r.enough {
		session := a.nextToEvict(held, r.evicted, c)
		if session == nil {
			break
		}
		r.evicted = append(r.evicted, session)
		if r.enough = enough(r.evicted); r.enough {
			r.evicted = fewest(r.evicted, enough)
		}
	}
	_, r.kept = holdings(held, r.evicted)
	return r
}

// sessionsAllow reports whether the claim is within the limits that only sessions have.
func (a *admission) sessionsAllow(all holding, c *claim) bool {
	return !c.isSession() || (all.sessions < a.maxSessions && all.sessionMemory+c.memory+a.runReserve <= a.budget)
}

// nextToEvict returns a session that may be ended for the claim, or nil. Its caller's sessions hold
// more than an equal share of what is lacking, and more than the claim's caller would hold. It is
// the least recently used one of the caller that holds most, and an idle one if there is any.
func (a *admission) nextToEvict(held, evicted []*claim, c *claim) *claim {
	each, all := holdings(held, evicted)
	own := each[c.caller]
	each[c.caller] = own // it counts as a caller even if it holds nothing
	size, has, wants, total := func(s *claim) int64 { return each[s.caller].sessionMemory }, own.memory, c.memory, a.budget-a.runReserve
	if c.isSession() && all.sessions >= a.maxSessions {
		size, has, wants, total = func(s *claim) int64 { return int64(each[s.caller].sessions) }, int64(own.sessions), 1, int64(a.maxSessions)
	}
	var idle, active []*claim
	for _, s := range held {
		stale := !s.active && time.Since(s.lastUsed) >= staleAfter
		switch {
		case !s.isSession(), s.caller == c.caller, slices.Contains(evicted, s), size(s) <= total/int64(len(each)):
		case size(s) <= has+wants && (has > 0 || !stale):
		case s.active:
			active = append(active, s)
		default:
			idle = append(idle, s)
		}
	}
	for _, sessions := range [][]*claim{idle, active} {
		if len(sessions) > 0 {
			return slices.MinFunc(sessions, func(x, y *claim) int { return cmp.Or(cmp.Compare(size(y), size(x)), x.lastUsed.Compare(y.lastUsed)) })
		}
	}
	return nil
}

// holding sums some claims.
type holding struct {
	memory, sessionMemory int64 // the second counts runs with tools too
	sessions              int
}

func (h holding) with(c *claim) holding {
	if h.memory += c.memory; c.lasts() {
		h.sessionMemory += c.memory
	}
	if c.isSession() {
		h.sessions++
	}
	return h
}

// holdings sums the claims but for the evicted ones, for each caller that has memory and in all.
func holdings(held, evicted []*claim) (each map[string]holding, all holding) {
	each = map[string]holding{}
	for _, c := range held {
		if c.memory > 0 && !slices.Contains(evicted, c) {
			each[c.caller], all = each[c.caller].with(c), all.with(c)
		}
	}
	return each, all
}

// fewest drops from a list that is enough all that it can do without, from the end first.
func fewest[T any](list []T, enough func([]T) bool) []T {
	for i := len(list) - 1; i >= 0; i-- {
		if shorter := slices.Concat(list[:i], list[i+1:]); enough(shorter) {
			list = shorter
		}
	}
	return list
}
