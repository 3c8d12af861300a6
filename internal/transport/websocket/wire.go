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

// wire is a pump.Wire.
type wire struct {
	socket  *websocket.Conn
	valve   valve
	message bytes.Buffer
	hangUp  context.CancelCauseFunc
	// delivered is told the size of each message that was read.
	delivered func(bytes int)

	// Silence is counted in pulses, not read off the clock, so that a process which was suspended reads what waits
	// in its socket before it gives up on anyone.
	silentPulses atomic.Int64
	spoke        atomic.Bool // a payload has gone out since the last ping
}

func start(
	ctx context.Context, socket *websocket.Conn, timeout time.Duration, backlog int, delivered func(bytes int),
) *pump.Conn {
	socket.SetReadLimit(transport.MaxPayload)
	w := &wire{socket: socket, delivered: delivered}
	ctx, w.hangUp = context.WithCancelCause(ctx)
	go w.valve.regulate(ctx, w.ping)
	go w.watch(ctx, cmp.Or(timeout, join.DefaultTimeout))
	return pump.Start(ctx, w, backlog)
}

func (w *wire) Read(ctx context.Context) ([]byte, error) {
	w.message.Reset()
	_, reader, err := w.socket.Reader(ctx)
	if err == nil {
		_, err = w.message.ReadFrom(reader)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", transport.ErrDisconnected, err)
	}
	w.delivered(w.message.Len())
	return w.message.Bytes(), nil
}

func (w *wire) Ready(ctx context.Context) { w.valve.wait(ctx) }

func (w *wire) Write(ctx context.Context, payload []byte) {
	w.spoke.Store(true)
	_ = w.socket.Write(ctx, websocket.MessageBinary, payload)
}

func (w *wire) Close(ctx context.Context) {
	if ctx.Err() == nil {
		_ = w.socket.Close(websocket.StatusNormalClosure, "")
	}
	_ = w.socket.CloseNow()
	w.hangUp(transport.ErrClosed)
}

// ping returns when the other end has read all that was written. Pages do not see pings, hence the empty message.
func (w *wire) ping(ctx context.Context) {
	if !w.spoke.Swap(false) {
		_ = w.socket.Write(ctx, websocket.MessageBinary, nil)
	}
	if w.socket.Ping(ctx) == nil {
		w.silentPulses.Store(0)
	}
}

func (w *wire) watch(ctx context.Context, timeout time.Duration) {
	for ; ctx.Err() == nil; pump.Sleep(ctx, pulseInterval) {
		if time.Duration(w.silentPulses.Add(1)-1)*pulseInterval > timeout {
			w.hangUp(transport.ErrTimedOut)
		}
	}
}
