package host

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/transport/pump"
	"github.com/afterimage/afterimage/transport"
)

// webConns tracks WebTransport and WebSocket connections. Unlike those over UDP they send in the background, so a Host
// that closes must wait for their last payloads.
type webConns struct {
	life context.Context // ends WebSockets, also those in their handshake
	end  context.CancelCauseFunc

	mu      sync.Mutex
	stopped bool
	open    map[*pump.Conn]bool
}

func newWebConns() *webConns {
	w := &webConns{open: map[*pump.Conn]bool{}}
	w.life, w.end = context.WithCancelCause(context.Background())
	return w
}

// add tracks a connection and calls handOver, unless stopAdmitting came first.
func (w *webConns) add(conn afterimage.Conn, handOver func()) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stopped {
		return false
	}
	pumped := conn.(*pump.Conn)
	w.open[pumped] = true
	go w.forgetWhenDone(pumped)
	handOver()
	return true
}

func (w *webConns) forgetWhenDone(conn *pump.Conn) {
	<-conn.Done()
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.open, conn)
}

func (w *webConns) stopAdmitting() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopped = true
}

func (w *webConns) close() {
	defer w.end(transport.ErrClosed)
	w.mu.Lock()
	conns := slices.Collect(maps.Keys(w.open))
	w.mu.Unlock()
	for _, conn := range conns {
		conn.Close()
	}
	lingering, cancel := context.WithTimeout(context.Background(), pump.Linger)
	defer cancel()
	for _, conn := range conns {
		select {
		case <-conn.Done():
		case <-lingering.Done():
		}
	}
}
