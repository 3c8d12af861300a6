package websocket

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/afterimage/afterimage/internal/transport/async"
	"github.com/afterimage/afterimage/internal/transport/join"
	"github.com/afterimage/afterimage/internal/transport/wait"
	"github.com/afterimage/afterimage/transport"
)

// socket is an async.Socket.
type socket struct {
	conn         *websocket.Conn
	backpressure backpressure
	message      bytes.Buffer
	cancel       context.CancelCauseFunc
	// delivered is told the size of each message that was read.
	delivered   func(bytes int)
	watchdog    wait.Watchdog
	sentPayload atomic.Bool // a payload has gone out since the last ping
}

func start(
	ctx context.Context, conn *websocket.Conn, timeout time.Duration, backlog int, delivered func(bytes int),
) *async.Conn {
	conn.SetReadLimit(transport.MaxPayload)
	s := &socket{conn: conn, delivered: delivered}
	ctx, s.cancel = context.WithCancelCause(ctx)
	go s.backpressure.run(ctx, s.ping)
	go s.watchdog.Run(ctx, cmp.Or(timeout, join.DefaultTimeout), func() { s.cancel(transport.ErrTimedOut) })
	return async.Start(ctx, s, backlog)
}

func (s *socket) Read(ctx context.Context) ([]byte, error) {
	s.message.Reset()
	_, reader, err := s.conn.Reader(ctx)
	if err == nil {
		_, err = s.message.ReadFrom(reader)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", transport.ErrDisconnected, err)
	}
	s.delivered(s.message.Len())
	return s.message.Bytes(), nil
}

func (s *socket) Ready(ctx context.Context) { s.backpressure.waitWhilePaused(ctx) }

func (s *socket) Write(ctx context.Context, payload []byte) {
	s.sentPayload.Store(true)
	_ = s.conn.Write(ctx, websocket.MessageBinary, payload)
}

func (s *socket) Close(ctx context.Context) {
	if ctx.Err() == nil {
		_ = s.conn.Close(websocket.StatusNormalClosure, "")
	}
	_ = s.conn.CloseNow()
	s.cancel(transport.ErrClosed)
}

// ping returns when the other end has read all that was written. Pages do not see pings, hence the empty message.
func (s *socket) ping(ctx context.Context) {
	if !s.sentPayload.Swap(false) {
		_ = s.conn.Write(ctx, websocket.MessageBinary, nil)
	}
	if s.conn.Ping(ctx) == nil {
		s.watchdog.Reset()
	}
}
