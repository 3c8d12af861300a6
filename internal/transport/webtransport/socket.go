package webtransport

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"

	"github.com/afterimage/afterimage/internal/transport/fragment"
	"github.com/afterimage/afterimage/internal/transport/wait"
	"github.com/afterimage/afterimage/transport"
)

const (
	// maxDatagram fits the 1,200 bytes to which a client may limit QUIC's packets, after the longest header, the tag,
	// the frame's type and the session's number. quic-go would accept more, and could then discard it with no error.
	maxDatagram = 1200 - 25 - 16 - 1 - 1
	// maxWaiting lets quic-go find the next datagram ready when it has sent one, and no more.
	maxWaiting = 2
	// closeDelay gives a page time to read the last datagrams, which a browser discards when the session closes.
	closeDelay = 200 * time.Millisecond
)

// datagrams is what a socket needs of a webtransport.Session.
type datagrams interface {
	SendDatagram([]byte) error
	ReceiveDatagram(context.Context) ([]byte, error)
}

// socket is an async.Socket.
type socket struct {
	session  datagrams
	conn     *quic.Conn
	backlog  *backlog
	splitter fragment.Splitter
	joiner   fragment.Joiner
}

func (s *socket) Read(ctx context.Context) ([]byte, error) {
	datagram, err := s.session.ReceiveDatagram(ctx)
	var idle *quic.IdleTimeoutError
	switch {
	case err == nil:
		return s.joiner.Join(datagram), nil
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
	if !fragment.Needed(payload, maxDatagram) && s.send(payload) == nil {
		return
	}
	for _, datagram := range s.splitter.Split(payload) {
		if tooLarge := s.send(datagram); tooLarge != nil {
			reason := fmt.Sprintf("the client accepts datagrams of only %d bytes", tooLarge.MaxDatagramPayloadSize)
			_ = s.conn.CloseWithError(quic.ApplicationErrorCode(http3.ErrCodeDatagramError), reason)
		}
	}
}

// send reports only a datagram that is over the limit that the client has declared. Any other failure is loss.
func (s *socket) send(datagram []byte) *quic.DatagramTooLargeError {
	s.backlog.add()
	err := s.session.SendDatagram(datagram)
	if err != nil {
		s.backlog.remove()
	}
	tooLarge, _ := errors.AsType[*quic.DatagramTooLargeError](err)
	return tooLarge
}

func (s *socket) Close(ctx context.Context) {
	s.backlog.waitBelow(ctx, 1)
	wait.Sleep(ctx, closeDelay)
	closeConn(s.conn)
}

func closeConn(conn *quic.Conn) {
	_ = conn.CloseWithError(quic.ApplicationErrorCode(http3.ErrCodeNoError), "")
}
