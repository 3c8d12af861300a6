package websocket

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/afterimage/afterimage/internal/transport/join"
	"github.com/afterimage/afterimage/internal/transport/pump"
	"github.com/afterimage/afterimage/transport"
)

const pulseInterval = 250 * time.Millisecond

// socket is a pump.Wire.
type socket struct {
	conn  *websocket.Conn
	backpressure   backpressure
	message bytes.Buffer
	cancel  context.CancelCauseFunc
	// delivered is told the size of each message that was read.
	delivered func(bytes int)

	// Silence is counted in pulses, not read off the clock, so that a process which was suspended reads what waits
	// in its socket before it gives up on anyone.
	silentPulses atomic.Int64
	sentPayload        atomic.Bool // a payload has gone out since the last ping
}

func start(
	ctx context.Context, conn *websocket.Conn, timeout time.Duration, backlog int, delivered func(bytes int),
) *pump.Conn {
	conn.SetReadLimit(transport.MaxPayload)
	w := &socket{conn: conn, delivered: delivered}
	ctx, w.cancel = context.WithCancelCause(ctx)
	go w.backpressure.run(ctx, w.ping)
	go w.watch(ctx, cmp.Or(timeout, join.DefaultTimeout))
	return pump.Start(ctx, w, backlog)
}

func (w *socket) Read(ctx context.Context) ([]byte, error) {
	w.message.Reset()
	_, reader, err := w.conn.Reader(ctx)
	if err == nil {
		_, err = w.message.ReadFrom(reader)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", transport.ErrDisconnected, err)
	}
	w.delivered(w.message.Len())
	return w.message.Bytes(), nil
}

func (w *socket) Ready(ctx context.Context) { w.backpressure.wait(ctx) }

func (w *socket) Write(ctx context.Context, payload []byte) {
	w.sentPayload.Store(true)
	_ = w.conn.Write(ctx, websocket.MessageBinary, payload)
}

func (w *socket) Close(ctx context.Context) {
	if ctx.Err() == nil {
		_ = w.conn.Close(websocket.StatusNormalClosure, "")
	}
	_ = w.conn.CloseNow()
	w.cancel(transport.ErrClosed)
}

// ping returns when the other end has read all that was written. Pages do not see pings, hence the empty message.
func (w *socket) ping(ctx context.Context) {
	if !w.sentPayload.Swap(false) {
		_ = w.conn.Write(ctx, websocket.MessageBinary, nil)
	}
	if w.conn.Ping(ctx) == nil {
		w.silentPulses.Store(0)
	}
}

func (w *socket) watch(ctx context.Context, timeout time.Duration) {
	for ; ctx.Err() == nil; pump.Sleep(ctx, pulseInterval) {
		if time.Duration(w.silentPulses.Add(1)-1)*pulseInterval > timeout {
			w.cancel(transport.ErrTimedOut)
		}
	}
}
