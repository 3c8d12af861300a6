package udp

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/afterimage/afterimage/internal/transport/wait"
)

// heartbeats serves every connection of the process, so that thousands of them cost one timer.
var heartbeats = heartbeatTimer{conns: map[*Conn]bool{}}

// A heartbeatTimer has its connections send keep-alives and check for timeouts. It runs only while it has any.
type heartbeatTimer struct {
	mu      sync.Mutex
	conns   map[*Conn]bool
	running bool
	timer   *time.Timer
	due     []*Conn // used only by run
}

func (h *heartbeatTimer) add(c *Conn) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.conns[c] = true
	if !h.running {
		h.running, h.timer = true, time.AfterFunc(wait.Heartbeat, h.run)
	}
}

func (h *heartbeatTimer) remove(c *Conn) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.conns, c)
}

func (h *heartbeatTimer) run() {
	began := time.Now()
	h.mu.Lock()
	h.due = slices.AppendSeq(h.due[:0], maps.Keys(h.conns))
	h.mu.Unlock()
	for _, c := range h.due {
		c.heartbeat()
	}
	clear(h.due)

	h.mu.Lock()
	defer h.mu.Unlock()
	h.running = len(h.conns) > 0
	if h.running {
		h.timer.Reset(wait.Heartbeat - time.Since(began))
	}
}
