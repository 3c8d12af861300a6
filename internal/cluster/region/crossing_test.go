package region_test

import (
	"math"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/cluster/partition"
)

func countArrivals(s *sim, count *int) {
	before := s.step
	s.step = func(n *node, step *afterimage.Step) {
		if *count += len(n.Crossings.Arrived); before != nil {
			before(n, step)
		}
	}
}

func TestACrossingPlayerNoticesNothing(t *testing.T) {
	s := newSim(t, "clean", halves)
	for i, n := range s.nodes {
		side := float32(2*i - 1)
		rocks.Table(n.server).Spawn(rock{Number: int32(i), Pos: geom.Vec3{X: 9 * side}})
		rocks.Table(n.server).Spawn(rock{
			Number: int32(2 + i), Pos: geom.Vec3{X: 5 * side, Z: -15}, velocity: geom.Vec3{Z: 1},
		})
	}
	p, crossings := s.join("Ann", geom.Vec3{X: -12}), 0
	countArrivals(s, &crossings)
	p.onFrame = func() { p.pace(12) }
	s.run(2 * time.Second)

	corrections, changes := p.Stats().Corrections, 0
	var longest, still time.Duration
	was := float32(-100)
	p.onFrame = func() {
		p.pace(12)
		if _, r := p.rock(3); r.Pos.Z > was {
			was, still = r.Pos.Z, 0
		} else {
			still += frameTime
		}
		longest = max(longest, still)
		for range rocks.View(p.Client).Changed() {
			changes++
		}
	}
	s.run(25 * time.Second)

	if crossings < 8 {
		t.Fatalf("only %d crossings", crossings)
	}
	if len(p.spawned) != 4 || len(p.despawned) > 0 || p.ownSpawns != 2 || p.interruptions > 0 || changes > 0 {
		t.Errorf("spawned %v, despawned %v, own spawns %d, interruptions %d, changes %d",
			p.spawned, p.despawned, p.ownSpawns, p.interruptions, changes)
	}
	if more := p.Stats().Corrections - corrections; more > 0 || p.ship().Gold != 77 {
		t.Errorf("%d corrections, and the ship is %+v", more, p.ship())
	}
	// Regions tick in turn here, so a mirror is a tick late half of the time.
	if longest > 2*time.Second/tickRate {
		t.Errorf("a moving rock stood still for %v", longest)
	}
}

func TestMessagesAndPressesArriveOnceAndInOrderAcrossBorders(t *testing.T) {
	t.Parallel()
	for _, network := range []string{"perfect", "clean", "bad", "awful"} {
		t.Run(network, func(t *testing.T) {
			s := newSim(t, network, partition.Map{{-4, 4}})
			p, crossings, talking := s.join("Ann", geom.Vec3{X: -12}), 0, true
			s.step = func(n *node, _ *afterimage.Step) {
				for peer, heard := range notes.Received(n.server) {
					a := peer.Data().(*account)
					if a.heard++; heard.Number != a.heard {
						a.disorder++
					}
				}
				for peer := range n.server.Peers() {
					if a := peer.Data().(*account); talking {
						a.sent++
						check(t, notes.Send(peer.Only(), note{Number: a.sent}))
					}
				}
			}
			countArrivals(s, &crossings)
			var sent, heard, shots int32
			p.onFrame = func() {
				for n := range notes.Heard(p.Client) {
					if heard++; n.Number != heard {
						t.Fatalf("note %d came in place of %d", n.Number, heard)
					}
				}
				if p.stick.X = 0; !talking || !p.Loaded() {
					return
				}
				p.stick.X = int8(math.Copysign(4, math.Sin(float64(s.frames)/150)))
				sent++
				check(t, notes.Tell(p.Client, note{Number: sent}))
				if s.frames%20 == 0 {
					p.stick.Fire, shots = true, shots+1
				}
			}
			s.run(60 * time.Second)
			talking = false
			s.run(15 * time.Second)

			_, peer := p.where()
			a := peer.Data().(*account)
			if a.heard != sent || a.disorder > 0 || heard != a.sent || p.ship().Shots != shots {
				t.Errorf("the client told %d, heard %d and shot %d; the servers have %+v and %d shots",
					sent, heard, shots, a, p.ship().Shots)
			}
			if crossings < 5 || p.ownSpawns != 2 || p.interruptions > 0 {
				t.Errorf("%d crossings, %d own spawns, %d interruptions", crossings, p.ownSpawns, p.interruptions)
			}
		})
	}
}

func TestPredictedSpawnsAndTargetsSurviveACrossing(t *testing.T) {
	s := newSim(t, "clean", halves)
	target := rocks.Table(s.nodes[1].server).Spawn(rock{Number: 1, Pos: geom.Vec3{X: 5}})
	p, crossings, aimed, shots, shown := s.join("Ann", geom.Vec3{X: -12}), 0, 0, 0, 0
	s.run(time.Second)
	s.step = func(n *node, step *afterimage.Step) {
		for peer := range n.server.Peers() {
			if in := sticks.In(step).From(peer).Value; in.Fire && in.Target == target {
				aimed++
			}
		}
	}
	countArrivals(s, &crossings)
	p.stick.Target, _ = p.rock(1)
	firing := true
	p.onFrame = func() {
		if p.pace(12); firing && s.frames%12 == 0 {
			p.stick.Fire, shots = true, shots+1
		}
		for range bullets.View(p.Client).Spawned() {
			shown++
		}
	}
	s.run(20 * time.Second)
	firing = false
	s.run(time.Second)
	if aimed != shots || crossings < 6 {
		t.Errorf("%d of %d shots had their target, over %d crossings", aimed, shots, crossings)
	}
	if shown != shots {
		t.Errorf("%d shots showed %d bullets", shots, shown)
	}
}

func TestAPlayerFollowsATeleportToAFarRegion(t *testing.T) {
	s := newSim(t, "average", partition.Map{{100, 200, 300}})
	rocks.Table(s.nodes[3].server).Spawn(rock{Number: 1, Pos: geom.Vec3{X: 1000}})
	p := s.join("Ann", geom.Vec3{X: 990})
	s.run(3 * time.Second)
	if n, _ := p.where(); n.index != 3 || p.spawned[1] != 1 || p.ownSpawns != 2 {
		t.Errorf("the player is in region %d, and saw %v and %d of its own spawn", n.index, p.spawned, p.ownSpawns)
	}
	if left := ships.Table(s.nodes[0].server); left.Len() > 0 || purses.Table(s.nodes[0].server).Len() > 0 {
		t.Error("the first region still keeps something of the player's")
	}
}

func TestLeavingInTheMiddleOfACrossingLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	for frames := range 40 {
		s := newSim(t, "clean", halves)
		p, left := s.join("Ann", geom.Vec3{X: -1}), 0
		s.step = func(n *node, _ *afterimage.Step) {
			for range n.server.Left() {
				left++
			}
		}
		s.run(time.Second)
		p.stick.X, p.mayEnd = 8, true
		s.run(300*time.Millisecond + time.Duration(frames)*frameTime)
		check(t, p.Close())
		s.run(17 * time.Second)
		for _, n := range s.nodes {
			check(t, n.Tick(s.now, func(step *afterimage.Step) {
				for e := range ships.In(step).All() {
					t.Errorf("after %d frames, region %d has a ship; mirrored: %v",
						frames, n.index, n.server.Mirrored(e))
				}
			}))
		}
		if left != 1 {
			t.Errorf("after %d frames, the player left %d times", frames, left)
		}
	}
}

func TestAnEntityCrossesWithAllItsData(t *testing.T) {
	s := newSim(t, "clean", halves)
	server := s.nodes[0].server
	route := map[string][]float64{"home": {1.25, math.Pi}}
	cart := rocks.Table(server).Spawn(rock{
		Number: 1, Pos: geom.Vec3{X: -3}, velocity: geom.Vec3{X: 2}, Loot: 9, route: route,
	})
	rider := rocks.Table(server).Spawn(rock{Number: 2, Parent: cart, Pos: geom.Vec3{Y: 1}})
	server.Sleep(rider)
	west, east := s.join("West", geom.Vec3{X: -20}), s.join("East", geom.Vec3{X: 20})
	s.step = func(n *node, _ *afterimage.Step) {
		if r, ok := rocks.Table(n.server).Get(cart); ok && s.tick%2 == 0 {
			r.Hits++
		}
	}
	s.run(2 * time.Second)
	hits := map[*player]int32{}
	for _, p := range s.players {
		p.onFrame = func() {
			for _, change := range rocks.View(p.Client).Changed() {
				if change.New.Number == 1 && change.New.Hits != change.Old.Hits+1 {
					t.Errorf("a reliable field went from %d to %d", change.Old.Hits, change.New.Hits)
				}
				hits[p]++
			}
		}
	}
	s.run(4 * time.Second)

	table := rocks.Table(s.nodes[1].server)
	got, ok := table.Get(cart)
	if !ok || got.Loot != 9 || got.route["home"][1] != math.Pi || !server.Mirrored(cart) {
		t.Fatalf("the cart arrived as %+v", got)
	}
	if child, _ := table.Peek(rider); child.Parent != cart || child.Pos != (geom.Vec3{Y: 1}) || table.Len() != 2 {
		t.Errorf("the rider arrived as %+v", child)
	}
	for _, p := range []*player{west, east} {
		e, _ := p.rock(2)
		drawn := rocks.View(p.Client).Transform(e).Pos
		if p.spawned[1] != 1 || p.spawned[2] != 1 || math.Abs(float64(drawn.X-got.Pos.X)) > 0.6 || hits[p] < 35 {
			t.Errorf("%s saw spawns %v, %d changes, and the rider at %v", p.account.name, p.spawned, hits[p], drawn)
		}
	}
}
