package webtransport

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"
	"github.com/quic-go/webtransport-go"

	"github.com/afterimage/afterimage/internal/transport/wait"
	"github.com/afterimage/afterimage/transport"
)

const (
	// maxWaiting lets quic-go find the next datagram ready when it has sent one, and no more.
	maxWaiting = 2
	// closeDelay gives a page time to read the last datagrams, which a browser discards when the session closes.
	closeDelay = 200 * time.Millisecond
)

// socket is an async.Socket.
type socket struct {
	session *webtransport.Session
	conn    *quic.Conn
	backlog *backlog
}

func (s *socket) Read(ctx context.Context) ([]byte, error) {
	payload, err := s.session.ReceiveDatagram(ctx)
	var idle *quic.IdleTimeoutError
	switch {
	case err == nil:
		return payload, nil
	case errors.As(err, &idle), errors.As(context.Cause(s.conn.Context()), &idle):
		return nil, transport.ErrTimedOut
	default:
		return nil, fmt.Errorf("%w: %w", transport.ErrDisconnected, err)
	}
}

func (s *socket) Ready(ctx context.Context) { s.backlog.waitBelow(ctx, maxWaiting) }

func (s *socket) Write(ctx context.Context, payload []byte) {
	// SendDatagram can block after a long outage, and only closing the connection ends that.
	defer context.AfterFunc(ctx, func() { closeConn(s.conn) })()
	s.backlog.add()
	if s.session.SendDatagram(payload) != nil {
		s.backlog.remove()
	}
}

func (s *socket) Close(ctx context.Context) {
	s.backlog.waitBelow(ctx, 1)
	wait.Sleep(ctx, closeDelay)
	closeConn(s.conn)
}

func closeConn(conn *quic.Conn) {
	_ = conn.CloseWithError(quic.ApplicationErrorCode(http3.ErrCodeNoError), "")
}
