package protocol

import (
	"context"
	"encoding/binary"
	"strconv"
	"time"
)

// GroupTime is for how long the supervisor goes on to a group's next run. guest/frames.py has the same.
const GroupTime = 100 * time.Millisecond

// SendGroup sends several runs together, and returns how many of them have begun: at least the first.
// The others never will. Each that has begun must then be given to [Conn.Run], in order.
// After an error, it is not known which began.
func (c *Conn) SendGroup(ctx context.Context, requests []Request) (begun int, err error) {
	defer context.AfterFunc(ctx, c.Close)()
	first := c.lastID + 1
	frames := []frame{{kind: kindGroup, id: first}}
	for i, request := range requests {
		frames = append(frames, request.frames(kindRun, first+uint32(i))...)
	}
	frames[0].payload = strconv.AppendInt(nil, int64(len(frames)-1), 10)
	c.write(c.limits.Transfer, frames...)
	_ = c.from.SetReadDeadline(time.Now().Add(c.limits.Transfer))
	f, err := readFrame(c.frames, first)
	if err != nil {
		return 0, err
	}
	if f.kind == kindGroup && len(f.payload) == 4 {
		begun = int(binary.BigEndian.Uint32(f.payload)) - int(c.lastID)
	}
	if begun < 1 || begun > len(requests) {
		return 0, broken("a frame %q that names no run of the group", f.kind)
	}
	c.sentAhead = begun
	return begun, nil
}
