package connect

import (
	"context"

	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/transport/browser"
	"github.com/afterimage/afterimage/internal/transport/join"
	"github.com/afterimage/afterimage/transport"
)

// datagramTransport is the transport that this system prefers to WebSocket.
const datagramTransport = transport.WebTransport

func datagramDialFunc(reply *join.Reply) dialFunc {
	if reply.WebTransport == nil {
		return nil
	}
	return func(ctx context.Context, proceed func() error) (link.Conn, error) {
		return browser.DialWebTransport(ctx, reply.WebTransport, reply.Token, proceed)
	}
}

func (Dialer) dialWebSocket(ctx context.Context, url string, r *join.Reply, proceed func() error) (link.Conn, error) {
	return browser.DialWebSocket(ctx, url, r.Token, r.Timeout(), proceed)
}
