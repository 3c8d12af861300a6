//go:build !js

package connect

import (
	"context"

	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/transport/join"
	"github.com/afterimage/afterimage/internal/transport/udp"
	"github.com/afterimage/afterimage/internal/transport/websocket"
	"github.com/afterimage/afterimage/transport"
)

// datagramTransport is the transport that this system prefers to WebSocket.
const datagramTransport = transport.UDP

func datagramDialFunc(reply *join.Reply) dialFunc {
	if reply.UDP == nil {
		return nil
	}
	return func(ctx context.Context, proceed func() error) (link.Conn, error) {
		return udp.Dial(ctx, reply.UDP.Token, proceed)
	}
}

func (d Dialer) dialWebSocket(ctx context.Context, url string, r *join.Reply, proceed func() error) (link.Conn, error) {
	return websocket.Dial(ctx, d.httpClient(), url, r.Token, r.Timeout(), proceed)
}
