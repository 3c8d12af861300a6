//go:build !js

package websocket

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/coder/websocket"

	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/transport/inbox"
	"github.com/afterimage/afterimage/internal/transport/join"
)

// Dial opens a ws or wss URL and, if proceed agrees, presents a token. ctx limits only the handshake, and timeout is
// the silence that ends the connection.
func Dial(
	ctx context.Context, client *http.Client, url, token string, timeout time.Duration, proceed func() error,
) (link.Conn, error) {
	socket, _, err := websocket.Dial(ctx, url, &websocket.DialOptions{HTTPClient: client}) //nolint:bodyclose
	if err != nil {
		return nil, fmt.Errorf("websocket: %w", err)
	}
	if err := present(ctx, socket, token, proceed); err != nil {
		_ = socket.CloseNow()
		return nil, fmt.Errorf("websocket: %w", err)
	}
	return start(context.Background(), socket, timeout, inbox.ClientBacklog, func(int) {}), nil
}

func present(ctx context.Context, socket *websocket.Conn, token string, proceed func() error) error {
	if err := proceed(); err != nil {
		return err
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
