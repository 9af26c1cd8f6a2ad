//go:build !linux

package client

import (
	"syscall"
	"time"
)

func limitUnacknowledged(time.Duration) func(string, string, syscall.RawConn) error { return nil }
