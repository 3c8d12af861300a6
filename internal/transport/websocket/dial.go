//go:build !js

package websocket

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/coder/websocket"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/transport/inbox"
	"github.com/afterimage/afterimage/internal/transport/join"
)

const dialTimeout = 15 * time.Second

// Dialer holds a client's settings. The zero value works.
type Dialer struct {
	// HTTPClient makes the request. The default is join.Client.
	HTTPClient *http.Client
	// Timeout is the silence that ends the connection. The default is 5 s.
	Timeout time.Duration
	// Proceed is for a client that races several transports. It is called between opening the socket and presenting
	// the token, and its error ends the attempt.
	Proceed func() error
}

// Dial opens a ws or wss URL and presents a token. ctx limits only the handshake.
func (d Dialer) Dial(ctx context.Context, url, token string) (afterimage.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	options := &websocket.DialOptions{HTTPClient: cmp.Or(d.HTTPClient, join.Client)}
	socket, _, err := websocket.Dial(ctx, url, options) //nolint:bodyclose
	if err != nil {
		return nil, fmt.Errorf("websocket: %w", err)
	}
	if err := d.present(ctx, socket, token); err != nil {
		_ = socket.CloseNow()
		return nil, fmt.Errorf("websocket: %w", err)
	}
	return start(context.Background(), socket, d.Timeout, inbox.ClientBacklog, func(int) {}), nil
}

func (d Dialer) present(ctx context.Context, socket *websocket.Conn, token string) error {
	if d.Proceed != nil {
		if err := d.Proceed(); err != nil {
			return err
		}
	}
	if err := socket.Write(ctx, websocket.MessageText, []byte(token)); err != nil {
		return err
	}
	answer, err := readText(ctx, socket)
	if err != nil {
		return err
	}
	return join.ReadAnswer(answer)
}
