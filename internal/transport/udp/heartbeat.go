package udp

import (
	"maps"
	"slices"
	"sync"
	"time"
)

const pulseInterval = 250 * time.Millisecond

// heartbeats serves every connection of the process, so that thousands of them cost one timer.
var heartbeats = heartbeatTimer{conns: map[*Conn]bool{}}

// A heartbeatTimer has its connections send keep-alives and check for timeouts. Its timer runs only while it has any.
type heartbeatTimer struct {
	mu      sync.Mutex
	conns   map[*Conn]bool
	running bool
	timer   *time.Timer
	due     []*Conn // used only by run
}

func (p *heartbeatTimer) add(c *Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.conns[c] = true; !p.running {
		p.running, p.timer = true, time.AfterFunc(pulseInterval, p.run)
	}
}

func (p *heartbeatTimer) remove(c *Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.conns, c)
}

func (p *heartbeatTimer) run() {
	began := time.Now()
	p.mu.Lock()
	p.due = slices.AppendSeq(p.due[:0], maps.Keys(p.conns))
	p.mu.Unlock()
	for _, c := range p.due {
		c.heartbeat()
	}
	clear(p.due)

	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running = len(p.conns) > 0; p.running {
		p.timer.Reset(pulseInterval - time.Since(began))
	}
}
