// Package websocket carries datagrams over WebSocket, for networks that block UDP. While the path is backed up it
// skips payloads instead of queueing them, so what does arrive is fresh.
//
// Start at [Serve], which a server calls from an HTTP handler; a native client calls Dial.
package websocket

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/coder/websocket"

	"github.com/afterimage/afterimage/internal/transport/inbox"
	"github.com/afterimage/afterimage/internal/transport/join"
)

// Serve upgrades a request, reads the client's token and passes it to admit, which must also check the origin. It
// returns when the connection has ended: by Close, by a silence of timeout (zero means 5 s), or because ctx ended.
// Its error tells why the client was not admitted.
func Serve(
	ctx context.Context, w http.ResponseWriter, r *http.Request, timeout time.Duration, admit join.Admit,
) error {
	limits := newReadLimits(ctx)
	socket, err := websocket.Accept(limitedWriter{w, limits}, r, acceptOptions(limits))
	if err != nil {
		return fmt.Errorf("websocket: %w", err)
	}
	defer socket.CloseNow() //nolint:errcheck // it may be closed already
	handshake, cancel := context.WithTimeout(ctx, join.HandshakeTimeout)
	defer cancel()
	token, err := readText(handshake, socket)
	if err != nil {
		return fmt.Errorf("websocket: waiting for a token: %w", err)
	}
	accept, err := admit(string(token), r.Header.Get("Origin"))
	_ = socket.Write(handshake, websocket.MessageText, join.Answer(err)) // the next read reports a broken socket
	if err != nil {
		return fmt.Errorf("websocket: %w", err)
	}
	conn := start(ctx, socket, timeout, inbox.ServerBacklog, limits.framing.refund)
	accept(conn)
	<-conn.Done()
	return nil
}

func readText(ctx context.Context, socket *websocket.Conn) ([]byte, error) {
	socket.SetReadLimit(join.MaxAnswer)
	kind, text, err := socket.Read(ctx)
	if err == nil && kind != websocket.MessageText {
		err = fmt.Errorf("the first message is %v, not text", kind)
	}
	return text, err
}
