//go:build !linux

package httpio

import "net"

func limitUnsent(net.Conn) {}
