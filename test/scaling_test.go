package test

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

// A workload sets up a game of size n, and returns the work to be timed.
type workload func(t *testing.T, n int) func()

// staysLinear compares one large game with many small ones that add up to it. A quadratic cost takes 50 times as long
// in the large one, and a linear cost about as long. A busy machine can spoil a round, so any good one will do.
func staysLinear(t *testing.T, size int, prepare workload) {
	const parts, margin, rounds = 50, 8, 5
	skipIfRacing(t)
	timed := func(n, times int) (spent time.Duration) {
		var all []func()
		for range times {
			all = append(all, prepare(t, n))
		}
		runtime.GC()
		start := time.Now()
		for _, work := range all {
			work()
		}
		return time.Since(start)
	}
	var small, large time.Duration
	for range rounds {
		small, large = timed(size/parts, parts), timed(size, 1)
		if large <= margin*small {
			return
		}
	}
	t.Errorf("size %d took %v, and %d games of a %dth of that %v", size, large, parts, parts, small)
}

// field spawns n dots, one to 100 square units.
func field(g *game[Dot], n int) (all []afterimage.Entity) {
	for range n {
		all = append(all, g.Spawn(Dot{Pos: g.somewhere(5 * float32(math.Sqrt(float64(n))))}))
	}
	return all
}

// mute is the connection of a client that never answers.
type mute struct{}

func (mute) Send([]byte)                         {}
func (mute) Receive() ([]byte, time.Time, error) { return nil, time.Time{}, nil }
func (mute) Close() error                        { return nil }

func mutePeers[T any](g *game[T], n int) []*afterimage.Peer {
	for range n {
		g.Accept(mute{}, nil)
	}
	g.tick()
	return slices.Collect(g.Peers())
}

var shortView = setup{server: afterimage.ServerConfig{ViewRadius: 20, Workers: 1}}

func TestSearchesStayLinear(t *testing.T) {
	for name, arrange := range map[string]func(g *game[Dot], i int, e afterimage.Entity){
		"outliers": func(g *game[Dot], i int, e afterimage.Entity) {
			if i < 3 {
				g.edit(e).Pos = []geom.Vec3{{Y: -1e5}, {X: 1e6}, {Z: 1e7}}[i]
			}
		},
		"clusters": func(g *game[Dot], i int, e afterimage.Entity) { g.edit(e).Pos.Y = float32(i%2) * 1e5 },
		"zones":    func(g *game[Dot], i int, e afterimage.Entity) { g.SetZones(e, fmt.Sprint(i/4)) },
		"a huge extent": func(g *game[Dot], i int, e afterimage.Entity) {
			if i == 0 {
				g.SetExtent(e, 1e5)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			staysLinear(t, 10_000, func(t *testing.T, n int) func() {
				g := newGame[Dot](t, setup{})
				for i, e := range field(g, n) {
					arrange(g, i, e)
				}
				g.tick()
				return func() {
					for _, d := range g.All() {
						near, inBox := slices.Collect(g.Near(d.Pos, 5)), slices.Collect(g.InBox(d.Pos, d.Pos.Add(at(300))))
						between(t, "found", len(near)+len(inBox), 1, n)
					}
				}
			})
		})
	}
}

func TestRewindingStaysLinear(t *testing.T) {
	staysLinear(t, 3000, func(t *testing.T, n int) func() {
		g := newGame[Dot](t, setup{})
		all := field(g, n)
		g.network.Step = func(s *afterimage.Step) {
			g.edit(all[0]).Pos.Y -= 1000
			for i := 0; s.Tick == 4 && i < n; i++ {
				g.Teleport(all[i])
			}
		}
		g.run(250 * ms)
		return func() {
			for _, e := range all[1:] {
				found := 0
				for range g.NearAt(2.5, g.edit(e).Pos, 5) {
					found++
				}
				between(t, "found", found, 1, 20)
			}
		}
	})
}

func TestViewpointsStayLinear(t *testing.T) {
	for name, radius := range map[string]float32{"spread out": 20, "all in sight of each other": 2000} {
		t.Run(name, func(t *testing.T) {
			staysLinear(t, 10_000, func(t *testing.T, n int) func() {
				g := newGame[Dot](t, setup{server: afterimage.ServerConfig{
					ViewRadius: radius, Workers: 1, Tiers: []afterimage.Tier{{Beyond: 5, Interval: 100 * ms}},
					Tolerance: afterimage.Tolerance{Distance: 0.1},
				}})
				p := mutePeers(g, 1)[0]
				p.Follow(field(g, n)[:n/2]...)
				return func() {
					g.run(150 * ms)
					between(t, "in view", p.Stats().InView, n/2, n)
				}
			})
		})
	}
}

func TestBulkChangesStayLinear(t *testing.T) {
	for name, c := range map[string]struct {
		size    int
		prepare workload
	}{
		"giving an army away": {100_000, func(t *testing.T, n int) func() {
			g := newGame[Dot](t, shortView)
			p, all := mutePeers(g, 1)[0], field(g, n)
			return func() {
				for _, e := range slices.Backward(all) {
					g.SetOwner(e, p)
				}
				equal(t, "owned", len(slices.Collect(p.Owned())), n)
			}
		}},
		"spawning for an owner": {100_000, func(t *testing.T, n int) func() {
			g := newGame[Dot](t, shortView)
			gun := g.SpawnFor(mutePeers(g, 1)[0], Dot{})
			var scope afterimage.Scope[Dot]
			g.network.Step = func(s *afterimage.Step) { scope = g.kind.In(s) }
			g.tick()
			return func() {
				for range n {
					scope.Spawn(gun, Dot{})
				}
			}
		}},
		"destroying a parent": {200_000, func(t *testing.T, n int) func() {
			g := newGame[Pawn](t, shortView)
			ship := g.Spawn(Pawn{})
			for range n {
				g.Spawn(Pawn{Deck: ship})
			}
			return func() { g.Destroy(ship) }
		}},
		"hiding children": {5000, func(t *testing.T, n int) func() {
			g := newGame[Pawn](t, shortView)
			p, ship := mutePeers(g, 1)[0], g.Spawn(Pawn{Pos: at(1000)})
			for range n {
				e := g.Spawn(Pawn{Deck: ship})
				p.Hide(e)
				g.SetAlwaysVisible(e, true)
			}
			return g.tick
		}},
		"a peer in many zones": {50_000, func(t *testing.T, n int) func() {
			g := newGame[Dot](t, setup{server: afterimage.ServerConfig{Workers: 1}})
			p, zones := mutePeers(g, 1)[0], make([]string, n)
			for i, e := range field(g, n) {
				zones[i] = fmt.Sprint(i)
				g.SetZones(e, zones[i])
			}
			p.SetZones(zones...)
			return g.tick
		}},
		"an inventory for each peer": {10_000, func(t *testing.T, n int) func() {
			g := newGame[struct{ Gold int32 }](t, setup{entity: afterimage.EntityConfig{Private: true}})
			for _, p := range mutePeers(g, n) {
				g.SpawnFor(p, struct{ Gold int32 }{})
			}
			return g.tick
		}},
		"a group for each peer": {10_000, func(t *testing.T, n int) func() {
			g := newGame[Dot](t, shortView)
			peers := mutePeers(g, n)
			rule := afterimage.NewRule(g.Table, func(*Dot) bool { return true }, func(string, bool) bool { return true })
			return func() {
				for i, p := range peers {
					rule.Assign(p, fmt.Sprint(i))
				}
			}
		}},
	} {
		t.Run(name, func(t *testing.T) { staysLinear(t, c.size, c.prepare) })
	}
}

func TestRecipientsStayLinear(t *testing.T) {
	chat := func(t *testing.T, n int) (*game[Dot], []*afterimage.Peer, func(afterimage.Recipients)) {
		var pings afterimage.MessageType[Shell]
		g := newGame[Dot](t, setup{declare: func(s *afterimage.Schema) { pings = afterimage.Messages[Shell](s) }})
		return g, mutePeers(g, n), func(to afterimage.Recipients) { check(t, pings.Send(to, Shell{})) }
	}
	t.Run("zones", func(t *testing.T) {
		staysLinear(t, 10_000, func(t *testing.T, n int) func() {
			g, peers, send := chat(t, n)
			return func() {
				for i, p := range peers {
					p.SetZones(fmt.Sprint(i))
					send(g.InZone(fmt.Sprint(i)))
				}
			}
		})
	})
	t.Run("exceptions", func(t *testing.T) {
		staysLinear(t, 3000, func(t *testing.T, n int) func() {
			g, peers, send := chat(t, n)
			return func() {
				for range 20 {
					send(g.Everyone().Except(peers[1:]...))
				}
			}
		})
	})
}

func TestPredictionStaysLinear(t *testing.T) {
	staysLinear(t, 4000, func(t *testing.T, n int) func() {
		y := newYard(t, setup{})
		y.network.Step = nil
		p, read := y.join(), 0
		p.Simulate(nil)
		p.Client.PredictWorld(func(s *afterimage.Step) {
			for range 20 {
				for range y.kind.In(s).All() {
					read++
				}
			}
		}, nil)
		for range n {
			y.SpawnFor(p.Peer(), Pawn{})
		}
		y.until(60*second, "loading", func() bool { return p.Len() == n })
		return func() {
			read = 0
			y.run(100 * ms)
			between(t, "entities read", read, n, math.MaxInt)
		}
	})
}
