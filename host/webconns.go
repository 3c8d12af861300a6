package host

import (
	"context"
	"sync"

	"github.com/afterimage/afterimage/internal/transport/async"
	"github.com/afterimage/afterimage/internal/transport/wait"
	"github.com/afterimage/afterimage/transport"
)

// webConns tracks WebTransport and WebSocket connections. Unlike those over UDP they send in the background, so a Host
// that closes must wait for their last payloads.
type webConns struct {
	ctx     context.Context // ends WebSockets, also those in their handshake
	cancel  context.CancelCauseFunc
	closing chan struct{}
	open    sync.WaitGroup

	mu      sync.Mutex
	stopped bool
}

func newWebConns() *webConns {
	w := &webConns{closing: make(chan struct{})}
	w.ctx, w.cancel = context.WithCancelCause(context.Background())
	return w
}

// add tracks a connection and calls accept, unless stopAdmitting came first.
func (w *webConns) add(conn *async.Conn, accept func()) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stopped {
		return false
	}
	w.open.Go(func() {
		select {
		case <-conn.Done():
		case <-w.closing:
			conn.Close()
			lingering, cancel := context.WithTimeout(context.Background(), async.Linger)
			defer cancel()
			_ = wait.For(lingering, conn.Done())
		}
	})
	accept()
	return true
}

func (w *webConns) stopAdmitting() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopped = true
}

// close must follow stopAdmitting.
func (w *webConns) close() {
	close(w.closing)
	w.open.Wait()
	w.cancel(transport.ErrClosed)
}
