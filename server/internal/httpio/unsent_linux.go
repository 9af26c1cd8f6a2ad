package httpio

import (
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

// limitUnsent makes a write wait for the reader to take one piece. By default Linux queues megabytes, and wakes the
// writer only when a third has gone, so a reader that is well within the limit on slowness looks stalled.
func limitUnsent(conn net.Conn) {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return
	}
	if raw, err := socket.SyscallConn(); err == nil { // on a failure the default stays
		_ = raw.Control(func(fd uintptr) {
			_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, writePiece)
		})
	}
}
