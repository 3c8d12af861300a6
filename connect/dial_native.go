//go:build !js

package connect

import (
	"context"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/transport/join"
	"github.com/afterimage/afterimage/internal/transport/udp"
	"github.com/afterimage/afterimage/internal/transport/websocket"
	"github.com/afterimage/afterimage/transport"
)

// datagramTransport is the transport that this system prefers to WebSocket.
const datagramTransport = transport.UDP

func datagramWay(reply *join.Reply) dialFunc {
	if reply.UDP == nil {
		return nil
	}
	return func(ctx context.Context, proceed func() error) (afterimage.Conn, error) {
		return udp.DialWhen(ctx, reply.UDP.Token, proceed)
	}
}

func (d Dialer) webSocketWay(url string, reply *join.Reply) dialFunc {
	return func(ctx context.Context, proceed func() error) (afterimage.Conn, error) {
		dialer := websocket.Dialer{HTTPClient: d.httpClient(), Timeout: reply.Timeout(), Proceed: proceed}
		return dialer.Dial(ctx, url, reply.Token)
	}
}
