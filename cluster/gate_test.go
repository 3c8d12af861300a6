package cluster_test

import (
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// A gate passes TCP on to an address on loopback, and can stand for a link that is slow, silent or cut.
type gate struct {
	net.Listener
	// passes, if set, sees all that a connection has begun with, and reports whether it may go on while the gate is shut.
	passes         func(start []byte) bool
	shut           atomic.Bool
	bytesPerSecond atomic.Int64

	mu    sync.Mutex
	conns map[net.Conn]*[]byte
}

func newGate(t *testing.T, to string) *gate {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	g := &gate{Listener: listener, conns: map[net.Conn]*[]byte{}}
	t.Cleanup(func() {
		listener.Close()
		g.open()
		g.hangUp()
	})
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", to)
			if err != nil {
				near.Close()
				continue
			}
			start := new([]byte)
			go g.pipe(far, near, start)
			go g.pipe(near, far, start)
		}
	}()
	return g
}

func (g *gate) url() string { return "nats://" + g.Addr().String() }

// open ends the connections that were held up, as a real outage would have.
func (g *gate) open() {
	if g.shut.Load() {
		g.hangUp()
	}
	g.shut.Store(false)
}

func (g *gate) hangUp() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for conn, start := range g.conns {
		if g.passes == nil || !g.passes(*start) {
			conn.Close()
		}
	}
}

func (g *gate) pipe(to, from net.Conn, start *[]byte) {
	g.mu.Lock()
	g.conns[to] = start
	g.mu.Unlock()
	defer func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.conns, to)
		to.Close()
	}()
	for buffer := make([]byte, 16<<10); ; {
		n, err := from.Read(buffer)
		g.mu.Lock()
		*start = append(*start, buffer[:min(n, max(4096-len(*start), 0))]...)
		passes := !g.shut.Load() || g.passes != nil && g.passes(*start)
		g.mu.Unlock()
		if rate := g.bytesPerSecond.Load(); rate > 0 {
			time.Sleep(time.Duration(n) * time.Second / time.Duration(rate))
		}
		if passes {
			_, _ = to.Write(buffer[:n]) // its own pipe ends with the error
		}
		if err != nil {
			return
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
