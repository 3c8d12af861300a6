//go:build !race

package test

import (
	"log/slog"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/unwrap"
	"github.com/afterimage/afterimage/nettest"
)

// A lossyServer drops a share of what it sends.
type lossyServer struct {
	*afterimage.Server
	drop func() bool
}

type lossyConn struct {
	afterimage.Conn
	drop func() bool
}

func (s lossyServer) Accept(conn afterimage.Conn, data any) {
	s.Server.Accept(lossyConn{conn, s.drop}, data)
}

func (c lossyConn) Send(payload []byte) {
	if !c.drop() {
		c.Conn.Send(payload)
	}
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	// On one processor the runtime reuses the workers' goroutines at once.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	for name, server := range map[string]afterimage.ServerConfig{
		"plain":     {ViewRadius: 60, Workers: 2},
		"lossy":     {ViewRadius: 60, Tiers: []afterimage.Tier{{Beyond: 30, Interval: 100 * ms}}},
		"shedding":  {ViewRadius: 60, Logger: slog.New(slog.DiscardHandler)},
		"scheduled": {ViewRadius: 60, Budget: 1500, Tolerance: afterimage.Tolerance{Distance: 0.05}},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGame[Dot](t, setup{server: server, profile: nettest.Clean})
			for range 600 {
				g.Spawn(Dot{Pos: g.somewhere(100)})
			}
			step := func(s *afterimage.Step) {
				for _, d := range g.All() {
					d.Pos.X += float32(math.Sin(float64(s.Tick) / 5))
				}
				for range g.Near(at(0), 30) {
					continue
				}
				for range g.InBox(at(-9), geom.Vec3{X: 9, Z: 9}) {
					continue
				}
			}
			if name == "shedding" {
				unwrap.Server(g.Server).Overload().Pin(2)
			}
			drop := func() bool { return name == "lossy" && g.random.IntN(10) == 0 }
			var clients []*afterimage.Client
			for range 10 {
				client, err := connect.Local(lossyServer{g.Server, drop}, g.schema, nil, afterimage.ClientConfig{})
				check(t, err)
				clients = append(clients, client)
			}
			now := g.network.Now()
			g.Tick(now, nil)
			for peer := range g.Peers() {
				peer.LookFrom(g.somewhere(40))
			}
			var before, after runtime.MemStats
			var windows [6]uint64 // of 100 ticks
			for tick := range 100 * len(windows) {
				now = now.Add(50 * ms)
				runtime.ReadMemStats(&before)
				g.Tick(now, step)
				runtime.ReadMemStats(&after)
				windows[tick/100] += after.Mallocs - before.Mallocs
				for _, client := range clients {
					check(t, client.Update(now))
				}
			}
			// The count is the whole process's, so the runtime can add to any one window.
			equal(t, "allocations in the quietest 100 ticks", slices.Min(windows[:]), 0)
		})
	}
}

// A loop allocates if the compiler cannot inline the method that returns its iterator.
func TestLoopsOfAFrameAllocateNothing(t *testing.T) {
	y := newYard(t, setup{})
	p := y.enter(afterimage.ClientConfig{})
	view, table, server, n := p.View, y.Table, y.Server, 0
	for name, loop := range map[string]func(){
		"View.All": func() {
			for range view.All() {
				n++
			}
		},
		"View.Moved": func() {
			for range view.Moved() {
				n++
			}
		},
		"the other events": func() {
			for range view.Spawned() {
				n++
			}
			for range view.Changed() {
				n++
			}
			for range view.Despawned() {
				n++
			}
		},
		"what a client controls": func() {
			for range view.Owned() {
				n++
			}
			for range view.Delegated() {
				n++
			}
		},
		"a table": func() {
			for range table.All() {
				n++
			}
			for range table.Sleeping() {
				n++
			}
		},
		"the peers": func() {
			for range server.Peers() {
				n++
			}
		},
	} {
		if allocs := testing.AllocsPerRun(10, loop); allocs > 0 {
			t.Errorf("%s: %v allocations", name, allocs)
		}
	}
}
