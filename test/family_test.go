package test

import (
	"fmt"
	"log/slog"
	"math"
	"slices"
	"testing"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
)

// A Body can carry others and be carried.
type Body struct {
	Parent afterimage.Entity `net:"parent"`
	Pos    geom.Vec3         `net:"position,step=0.001,teleport=100"`
	Rot    geom.Quat         `net:"orientation,bits=16"`
	Tag    int32
	Secret int32 `net:"owner"`
}

func turn(radians float32) geom.Quat { return geom.AxisAngle(geom.Vec3{Y: 1}, radians) }

// sail takes a ship round a circle of radius 20 at 10 units a second.
func sail(g *game[Body], ship afterimage.Entity) {
	g.network.Step = func(s *afterimage.Step) {
		if b := g.edit(ship); b != nil {
			b.Rot = turn(float32(s.Tick) * s.Dt / 2)
			b.Pos = b.Rot.Rotate(at(20))
		}
	}
}

func near(t *testing.T, what string, got, want geom.Vec3) {
	t.Helper()
	if !(got.Distance(want) < 0.01) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func TestPassengersAtRestCostNothingAndNeverSlide(t *testing.T) {
	cost := func(passengers int) int64 {
		g := newGame[Body](t, setup{})
		ship := g.Spawn(Body{})
		for range passengers {
			g.Sleep(g.Spawn(Body{Parent: ship, Pos: at(3)}))
		}
		sail(g, ship)
		p := g.join()
		g.run(3 * second)
		p.OnFrame = func() {
			moved := 0
			for e, b := range p.Moved() {
				if moved++; b.Parent != 0 {
					near(t, "a passenger", p.Transform(e).Pos, p.Transform(b.Parent).Apply(at(3)))
				}
			}
			equal(t, "entities moved", moved, 1+passengers)
		}
		bytes := g.bytesIn(p, 5*second)
		equal(t, "found where they ride", len(slices.Collect(g.Near(g.Transform(ship).Apply(at(3)), 0.1))), passengers)
		p.OnFrame = nil
		g.settle()
		g.tick()
		for range p.Moved() {
			t.Fatal("something moves on a ship at rest")
		}
		return bytes
	}
	alone := cost(0)
	between(t, "bytes with 50 passengers", cost(50), alone-5, alone+5)
}

func TestChangingParentsNeverJumps(t *testing.T) {
	for name, profile := range map[string]nettest.Profile{"perfect": {}, "bad": nettest.Bad} {
		t.Run(name, func(t *testing.T) {
			g := newGame[Body](t, setup{profile: profile, seed: 3})
			ship, pier := g.Spawn(Body{}), g.Spawn(Body{Pos: at(-60), Rot: turn(2)})
			rider := g.Spawn(Body{Pos: at(21)})
			sail(g, ship)
			p := g.join()
			g.run(3 * second)
			name := p.nameOf(rider)
			last, longest := p.Transform(name), float32(0)
			p.OnFrame = func() {
				now := p.Transform(name)
				longest, last = max(longest, now.Pos.Distance(last.Pos), 10*now.Rot.Angle(last.Rot)), now
			}
			for _, change := range []func(){
				func() { check(t, g.Attach(rider, ship)) },
				func() { check(t, g.Attach(rider, pier)); g.SetOwner(rider, p.Peer()) },
				func() { g.Detach(rider) },
				func() { check(t, g.Attach(rider, g.Spawn(Body{Parent: ship, Pos: at(5)}))) },
				func() { g.Destroy(g.edit(rider).Parent) },
			} {
				before := g.Transform(rider)
				change()
				near(t, "on the server", g.Transform(rider).Apply(at(1)), before.Apply(at(1)))
				g.run(second)
			}
			g.settle()
			// On the ship's 20-unit arm, the rider makes at most 0.4 in a frame. The parents are 20 to 80 apart.
			between(t, "the longest step", longest, 0.05, 1)
			near(t, "in the end", p.find(rider).Pos, g.edit(rider).Pos)
			equal(t, "the parent", p.find(rider).Parent, 0)
		})
	}
}

func TestWhatIsPickedUpGlidesIntoPlace(t *testing.T) {
	g := newGame[Body](t, setup{})
	hand, sword := g.Spawn(Body{Pos: at(50), Rot: turn(2)}), g.Spawn(Body{Pos: at(44)})
	gem := g.Spawn(Body{Parent: sword})
	p := g.join()
	g.settle()
	last := at(44)
	p.OnFrame = func() {
		now := p.Transform(p.nameOf(gem)).Pos
		between(t, "a frame's step", now.X-last.X, -0.01, 1.1) // 6 units in 100 ms
		last = now
	}
	g.edit(sword).Parent, g.edit(sword).Pos = hand, geom.Vec3{} // faster than its teleport speed
	g.settle()
	near(t, "in the hand", last, at(50))
}

func TestATeleportWithAChangeOfParentIsStillAJump(t *testing.T) {
	g := newGame[Body](t, setup{})
	seat, rider := g.Spawn(Body{Pos: at(50)}), g.Spawn(Body{})
	p := g.join()
	g.settle()
	p.OnFrame = func() {
		if x := p.Transform(p.nameOf(rider)).Pos.X; x != 0 && x != 50 {
			t.Fatalf("drawn at %v", x)
		}
	}
	g.edit(rider).Parent = seat
	g.Teleport(rider)
	g.settle()
	near(t, "in the seat", p.Transform(p.nameOf(rider)).Pos, at(50))
}

func TestAFourLevelTreeReachesALateJoinerParentsFirstUnderATinyBudget(t *testing.T) {
	for name, profile := range map[string]nettest.Profile{"perfect": {}, "bad": nettest.Bad} {
		t.Run(name, func(t *testing.T) {
			g := newGame[Body](t, setup{profile: profile, server: afterimage.ServerConfig{Budget: 200}})
			// Everything favours the leaves: they are older, nearer and of higher priority.
			const count = 1 + 3 + 9 + 27
			var bodies [count]afterimage.Entity
			for i := count - 1; i >= 0; i-- {
				bodies[i] = g.Spawn(Body{Tag: int32(i), Pos: at(float32(count - i))})
				g.SetPriority(bodies[i], float32(1+i))
			}
			for i := 1; i < count; i++ {
				check(t, g.Attach(bodies[i], bodies[(i-1)/3]))
			}
			g.run(second)
			p, shown, most := g.join(), map[int32]afterimage.Entity{}, 0
			p.OnFrame = func() {
				before := len(shown)
				for e, b := range p.Spawned() {
					if shown[b.Tag] = e; b.Tag > 0 && (b.Parent == 0 || b.Parent != shown[(b.Tag-1)/3]) {
						t.Fatalf("%d came before its parent", b.Tag)
					}
					near(t, "on arrival", p.Transform(e).Pos, at(float32(count-b.Tag)))
				}
				most = max(most, len(shown)-before)
			}
			g.settle()
			equal(t, "shown", len(shown), count)
			// Had children been sent first, they would all have appeared at once, with the root.
			between(t, "the most to appear at once", most, 1, count*3/4)
		})
	}
}

func TestChildrenShareTheirRootsVisibility(t *testing.T) {
	g := newGame[Body](t, setup{server: afterimage.ServerConfig{ViewRadius: 10}})
	ship := g.Spawn(Body{Pos: at(5)})
	mast := g.Spawn(Body{Parent: ship, Pos: at(-100)})
	flag := g.Spawn(Body{Parent: mast})
	p := g.join()
	for _, step := range []struct {
		what string
		do   func()
		want int
	}{
		{"the root is near", func() {}, 3},
		{"the middle is hidden", func() { p.Peer().Hide(mast) }, 1},
		{"and shown again", func() { p.Peer().ResetVisibility(mast) }, 3},
		{"the leaf is private", func() { g.SetPrivate(flag, true) }, 2},
		{"and public again", func() { g.SetPrivate(flag, false) }, 3},
		{"only the children are near", func() { g.edit(ship).Pos = at(100) }, 0},
		{"the leaf is the player's own", func() { g.SetOwner(flag, p.Peer()) }, 3},
		{"the root is in another zone", func() { g.SetZones(ship, "away") }, 0},
		{"and back", func() { g.SetZones(ship) }, 3},
		{"the leaf is given up", func() { g.SetOwner(flag, nil) }, 0},
		{"the root is destroyed", func() { g.Destroy(ship) }, 2},
	} {
		step.do()
		g.settle()
		equal(t, "in view when "+step.what, p.Len(), step.want)
	}
}

func TestAttachRefusesWhatCannotBe(t *testing.T) {
	g := newGame[Body](t, setup{server: afterimage.ServerConfig{Logger: slog.New(slog.DiscardHandler)}})
	chain := []afterimage.Entity{g.Spawn(Body{})}
	for i := range 16 {
		chain = append(chain, g.Spawn(Body{}))
		check(t, g.Attach(chain[i+1], chain[i]))
	}
	loose := g.Spawn(Body{})
	mentions(t, g.Attach(loose, loose), "cycle")
	mentions(t, g.Attach(chain[0], chain[16]), "cycle")
	mentions(t, g.Attach(loose, chain[16]), "16 ancestors")
	mentions(t, g.Attach(chain[0], loose), "16 ancestors")
	mentions(t, g.Attach(loose, 0), "parent does not exist")
	mentions(t, g.Attach(0, loose), "child does not exist")
	mentions(t, g.Attach(g.crates.Spawn(Crate{}), loose), "Crate", `net:"parent"`)
	equal(t, "children", slices.Collect(g.Children(chain[0])), chain[1:2])

	g.edit(chain[0]).Parent = chain[3]
	p := g.join()
	g.settle()
	equal(t, "a cycle by assignment", g.edit(chain[0]).Parent, 0)
	equal(t, "faults", g.Faults(), 1)
	equal(t, "in view", p.Len(), 18)
}

func TestAnAngleTurnsChildrenInThePlaneAndInSpace(t *testing.T) {
	type Flat struct {
		Parent afterimage.Entity      `net:"parent"`
		Pos    struct{ X, Y float64 } `net:"position"`
		Angle  float32                `net:"angle,orientation"`
	}
	flat := newGame[Flat](t, setup{})
	tank, gun := flat.Spawn(Flat{Angle: math.Pi / 2}), flat.Spawn(Flat{})
	flat.edit(tank).Pos.X, flat.edit(gun).Pos.X = 1e9, 1e9+0.25
	check(t, flat.Attach(gun, tank))
	local := flat.edit(gun)
	near(t, "X, Y and angle", geom.Vec3{X: float32(local.Pos.X), Y: float32(local.Pos.Y), Z: local.Angle},
		geom.Vec3{Y: -0.25, Z: -math.Pi / 2})

	type Upright struct {
		Pos geom.Vec3 `net:"position"`
		Yaw float32   `net:"angle,orientation"`
	}
	g := newGame[Upright](t, setup{})
	near(t, "a yaw", g.Transform(g.Spawn(Upright{Yaw: 1})).Apply(at(1)), turn(1).Rotate(at(1)))
}

func TestParentTagsAreChecked(t *testing.T) {
	type Late struct {
		Pos    geom.Vec3         `net:"position"`
		Target afterimage.Entity `net:"owner"`
		Parent afterimage.Entity `net:"parent"`
	}
	type Nowhere struct {
		Parent afterimage.Entity `net:"parent"`
	}
	type Hidden struct {
		Parent afterimage.Entity `net:"parent,owner"`
	}
	s := afterimage.NewSchema("test", 20)
	afterimage.Entities[Late](s)
	afterimage.Entities[Nowhere](s)
	afterimage.Entities[Hidden](s)
	_, err := afterimage.NewServer(s, afterimage.ServerConfig{})
	mentions(t, err, "Late.Parent: the parent must be", "Nowhere.Parent: the parent needs", "receives its parent")
}

func TestShuffledTreesConvergeOnABadNetwork(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g := newGame[Body](t, setup{profile: nettest.Bad, seed: seed, server: afterimage.ServerConfig{
				ViewRadius: 30, Budget: 600 * int(seed%3), SendRate: 10 + 10*int(seed%2), Logger: slog.New(slog.DiscardHandler),
			}})
			bodies := make([]afterimage.Entity, 30)
			p := g.join()
			g.network.Step = func(*afterimage.Step) { shuffle(g, p, bodies); shuffle(g, p, bodies) }
			p.OnFrame = func() {
				moved := map[afterimage.Entity]bool{}
				for e := range p.Moved() {
					equal(t, "moved twice", moved[e], false)
					moved[e] = true
				}
			}
			g.run(15 * second)
			g.settle()
			for _, e := range bodies {
				b, name := g.edit(e), p.nameOf(e)
				if name != 0 && p.Transform(name).Pos.Distance(g.Transform(e).Pos) > 0.1 {
					t.Errorf("drawn at %v, not %v", p.Transform(name).Pos, g.Transform(e).Pos)
				}
				if b != nil && b.Parent != 0 {
					equal(t, "a child in view", name != 0, p.nameOf(b.Parent) != 0 && b.Tag == 0)
				}
			}
		})
	}
}

// shuffle makes one random change. A Tag of 1 marks a body that is hidden from the player.
func shuffle(g *game[Body], p *player[Body], bodies []afterimage.Entity) {
	i, other := g.random.IntN(len(bodies)), bodies[g.random.IntN(len(bodies))]
	e, b := bodies[i], g.edit(bodies[i])
	switch choice := g.random.IntN(12); {
	case b == nil:
		bodies[i] = g.Spawn(Body{Pos: g.somewhere(30), Parent: other})
	case choice < 3:
		_ = g.Attach(e, other) // a refusal must change nothing
	case choice == 3:
		b.Parent = other
	case choice == 4:
		g.Detach(e)
	case choice == 5:
		g.Destroy(e)
	case choice == 6 && b.Tag == 0:
		b.Tag = 1
		p.Peer().Hide(e)
	case choice == 7:
		g.SetOwner(e, []*afterimage.Peer{nil, p.Peer()}[g.random.IntN(2)])
	case choice == 8:
		g.Sleep(e)
	default:
		b.Pos, b.Rot, b.Tag = g.somewhere(30), turn(6*g.random.Float32()), 0
		p.Peer().ResetVisibility(e)
	}
}

func TestHiddenRelativesLeaveNoTraceInPayloads(t *testing.T) {
	record := func(withSecrets bool) (payloads [][]byte) {
		g := newGame[Body](t, setup{})
		p := g.join()
		tap(p.Down, func(payload []byte) { payloads = append(payloads, slices.Clone(payload)) })
		ships := []afterimage.Entity{g.Spawn(Body{}), g.Spawn(Body{Pos: at(1)})}
		for range 5 {
			g.run(second / 2)
			if withSecrets {
				spy := g.Spawn(Body{Parent: ships[1]})
				g.SetPrivate(spy, true)
				g.Spawn(Body{Parent: spy})
			}
			for i, ship := range ships {
				g.Spawn(Body{Parent: ship, Tag: int32(i)})
			}
		}
		g.settle()
		equal(t, "in view", p.Len(), 12)
		return payloads
	}
	equal(t, "payloads", record(true), record(false))
}

func TestChildrenKeepTheirOrderAsSomeLeave(t *testing.T) {
	g := newGame[Pawn](t, setup{})
	ship, p := g.Spawn(Pawn{}), g.join()
	var want []afterimage.Entity
	for round := range 200 {
		want = append(want, g.Spawn(Pawn{Deck: ship}), g.Spawn(Pawn{Deck: ship}))
		i := g.random.IntN(len(want))
		child := want[i]
		switch want = slices.Delete(want, i, i+1); round % 3 {
		case 0:
			g.Destroy(child)
		case 1:
			g.Detach(child)
		default:
			g.Detach(child)
			check(t, g.Attach(child, ship))
			want = append(want, child)
		}
		if round%7 == 0 {
			g.tick()
		} else if round%5 == 4 {
			equal(t, "children", slices.Collect(g.Children(ship)), want)
		}
	}
	g.settle()
	equal(t, "in view", p.Len(), g.Len())
}
