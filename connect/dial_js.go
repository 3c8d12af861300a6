package connect

import (
	"context"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/transport/browser"
	"github.com/afterimage/afterimage/internal/transport/join"
	"github.com/afterimage/afterimage/transport"
)

// datagramTransport is the transport that this system prefers to WebSocket.
const datagramTransport = transport.WebTransport

func datagramWay(reply *join.Reply) dialFunc {
	if reply.WebTransport == nil {
		return nil
	}
	return func(ctx context.Context, proceed func() error) (afterimage.Conn, error) {
		return browser.DialWebTransport(ctx, reply.WebTransport, reply.Token, proceed)
	}
}

func (Dialer) webSocketWay(url string, reply *join.Reply) dialFunc {
	return func(ctx context.Context, proceed func() error) (afterimage.Conn, error) {
		return browser.DialWebSocket(ctx, url, reply.Token, reply.Timeout(), proceed)
	}
}
