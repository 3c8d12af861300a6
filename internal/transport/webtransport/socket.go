package webtransport

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"
	"github.com/quic-go/webtransport-go"

	"github.com/afterimage/afterimage/internal/transport/pump"
	"github.com/afterimage/afterimage/transport"
)

const (
	// maxWaiting lets quic-go find the next datagram ready when it has sent one, and no more.
	maxWaiting = 2
	// closeDelay gives a page time to read the last datagrams, which a browser discards when the session closes.
	closeDelay = 200 * time.Millisecond
)

// socket is a pump.Wire.
type socket struct {
	session *webtransport.Session
	conn    *quic.Conn
	backlog *backlog
}

func (w *socket) Read(ctx context.Context) ([]byte, error) {
	payload, err := w.session.ReceiveDatagram(ctx)
	var idle *quic.IdleTimeoutError
	switch {
	case err == nil:
		return payload, nil
	case errors.As(err, &idle), errors.As(context.Cause(w.conn.Context()), &idle):
		return nil, transport.ErrTimedOut
	default:
		return nil, fmt.Errorf("%w: %w", transport.ErrDisconnected, err)
	}
}

func (w *socket) Ready(ctx context.Context) { w.backlog.waitBelow(ctx, maxWaiting) }

func (w *socket) Write(ctx context.Context, payload []byte) {
	// SendDatagram can block after a long outage, and only closing the connection ends that.
	defer context.AfterFunc(ctx, w.closeConn)()
	w.backlog.add()
	if w.session.SendDatagram(payload) != nil {
		w.backlog.remove()
	}
}

func (w *socket) Close(ctx context.Context) {
	w.backlog.waitBelow(ctx, 1)
	pump.Sleep(ctx, closeDelay)
	w.closeConn()
}

func (w *socket) closeConn() { closeConn(w.conn) }

func closeConn(conn *quic.Conn) {
	_ = conn.CloseWithError(quic.ApplicationErrorCode(http3.ErrCodeNoError), "")
}
