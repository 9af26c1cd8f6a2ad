package client

import (
	"context"
	"net"
)

// DialWith makes the client reach its server through connections that a test supplies.
func (c *Client) DialWith(dial func() net.Conn) {
	c.transport.DialContext = func(context.Context, string, string) (net.Conn, error) { return dial(), nil }
}
