package region_test

import (
	"cmp"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

func TestEveryStepOfAReliableFieldIsShownWhoeverCrosses(t *testing.T) {
	t.Parallel()
	for name, h := range hazards {
		if h.mirrorLoss > 0 || h.movesRegion {
			continue // a mirror that starts afresh skips steps
		}
		t.Run(name, func(t *testing.T) {
			s := newSimSending(t, h.network, corner, cmp.Or(h.sendRate, tickRate))
			s.frameDelay = h.frameDelay
			for i, n := range s.nodes {
				if h.skewed {
					n.SkipTo(s.tick + int64(2*i))
				}
			}
			spawnOrbiters(s)
			p, crossings, counting, steps, shown := s.join("Ann", geom.Vec3{X: -6, Z: -3}), 0, false, map[int32]int32{}, newTally(t, "Ann")
			s.step = func(n *node, _ *afterimage.Step) {
				orbit(n)
				for _, r := range rocks.Table(n.server).All() {
					if counting {
						r.Hits++
						steps[r.Number] = r.Hits
					}
				}
			}
			countArrivals(s, &crossings)
			p.onFrame = func() {
				p.circle()
				for _, change := range rocks.View(p.Client).Changed() {
					if change.New.Hits != change.Old.Hits {
						shown.add(bell{change.New.Number, change.New.Hits})
					}
				}
			}
			s.run(3 * time.Second)
			counting = true
			s.run(20 * time.Second)
			counting = false
			s.run(3 * time.Second)
			if shown.want(steps); crossings < 6 {
				t.Errorf("only %d crossings", crossings)
			}
		})
	}
}

// flyDrone delegates a drone to a player, whose client then flies it to and fro over the border, and sees from it.
// It returns how many frames the client has been without it, and the longest leap of its own picture.
func flyDrone(t *testing.T, s *sim, owned bool, judge func(current, proposed *drone) bool) (e afterimage.Entity, without *int, leap *float32) {
	p, table := s.join("Ann", geom.Vec3{X: -12}), drones.Table(s.nodes[0].server)
	s.run(time.Second)
	_, peer := p.where()
	if e = table.Spawn(drone{Pos: geom.Vec3{X: -12}}); owned {
		s.nodes[0].server.SetOwner(e, peer)
	}
	peer.Follow(e)
	check(t, table.Delegate(e, peer, judge))
	s.run(time.Second)
	without, leap = new(int), new(float32)
	left, speed := drone{Pos: geom.Vec3{X: -12}}, float32(0.125)
	p.onFrame = func() {
		*without++
		for _, d := range drones.View(p.Client).Delegated() {
			if *without, *leap = *without-1, max(*leap, d.Pos.Distance(left.Pos)); d.Laps != left.Laps {
				t.Errorf("the laps went from %d to %d", left.Laps, d.Laps)
			}
			if d.Pos.X += speed; d.Pos.X*speed > 1.5 {
				speed, d.Laps = -speed, d.Laps+1
			}
			left = *d
		}
	}
	return e, without, leap
}

func TestDelegationCrossesWithItsPlayer(t *testing.T) {
	t.Parallel()
	for _, owned := range []bool{true, false} {
		s := newSim(t, "average", halves)
		crossings, rejected := 0, 0
		judge := func(current, proposed *drone) bool {
			if proposed.Pos.Distance(current.Pos) > 4*7.5/tickRate { // any start can take two ticks' travel, and this one catches up
				rejected++
			}
			return true
		}
		s.open = func(n *node) { drones.Table(n.server).SetJudge(judge) }
		for _, n := range s.nodes {
			s.open(n)
		}
		e, without, leap := flyDrone(t, s, owned, judge)
		countArrivals(s, &crossings)
		s.run(15 * time.Second)
		s.nodes[0].beginMove()
		s.nodes[1].beginMove()
		s.run(5 * time.Second)
		n, peer := s.players[0].where()
		kept, _ := drones.Table(n.server).Peek(e)
		if *without > 0 || *leap > 0.01 || rejected > 0 || crossings < 6 || kept.Laps < 5 || n.server.Authority(e) != peer {
			t.Errorf("owned %v: over %d arrivals, %d frames without it, a leap of %v, %d leaps on the server, and %d laps",
				owned, crossings, *without, *leap, rejected, kept.Laps)
		}
	}
}

func TestDelegationNeverGoesOnWithoutItsJudge(t *testing.T) {
	for _, again := range []bool{true, false} {
		s := newSim(t, "clean", halves)
		s.mayLog = !again
		judged := 0
		e, without, _ := flyDrone(t, s, true, func(_, _ *drone) bool { return true })
		s.step = func(n *node, _ *afterimage.Step) {
			for _, peer := range n.Crossings.Arrived {
				if again {
					check(t, drones.Table(n.server).Delegate(e, peer, func(_, _ *drone) bool { judged++; return true }))
				}
			}
		}
		s.run(4 * time.Second)
		if held := s.nodes[1].server.Authority(e) != nil; held != again || again != (judged > 0) || again != (*without == 0) || again != (s.logged == 0) {
			t.Errorf("again %v: held %v, judged %d times, %d frames without, %d warnings", again, held, judged, *without, s.logged)
		}
	}
}

func TestACorrectionAtACrossingReachesTheClient(t *testing.T) {
	s := newSim(t, "average", halves)
	e, _, _ := flyDrone(t, s, true, nil)
	s.step = func(n *node, _ *afterimage.Step) {
		if d, ok := drones.Table(n.server).Get(e); ok && len(n.Crossings.Arrived) > 0 {
			d.Pos.Y++
		}
	}
	s.run(4 * time.Second)
	if d, _ := drones.Table(s.nodes[1].server).Peek(e); d.Pos.Y != 1 || d.Pos.X < 5 {
		t.Errorf("the drone is at %v", d.Pos)
	}
}
