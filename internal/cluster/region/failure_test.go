package region_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/cluster/partition"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/transport/netsim"
)

func TestCrashesAtAnyMomentLoseAndDuplicateNothing(t *testing.T) {
	t.Parallel()
	const count = 24
	for seed := range uint64(10) {
		s := newSim(t, "clean", partition.Map{{0}, nil, {0}})
		s.random = rand.New(rand.NewPCG(seed, 0))
		for number := range int32(count) {
			rocks.Table(s.nodes[0].server).Spawn(rock{Number: number})
		}
		s.nodes[0].takeCheckpoint()
		s.nodes[0].store()
		crossings := 0
		s.step = func(n *node, _ *afterimage.Step) {
			crossings += len(n.Crossings.Exited)
			for _, r := range rocks.Table(n.server).All() {
				if s.random.IntN(3) == 0 {
					r.Pos = geom.Vec3{X: 200 * (s.random.Float32() - 0.5), Z: 200 * (s.random.Float32() - 0.5)}
				}
			}
		}
		for range 260 {
			s.run(3 * frameTime)
			switch n := s.nodes[s.random.IntN(len(s.nodes))]; {
			case n.Region == nil:
				n.start()
			case s.random.IntN(4) == 0:
				n.crash()
			case s.random.IntN(3) == 0:
				n.takeCheckpoint()
			}
			s.kept()
		}
		s.step = nil
		for _, n := range s.nodes {
			if n.Region == nil {
				n.start()
			}
		}
		s.run(time.Second)
		if kept := len(s.kept()); kept != count || crossings < 500 {
			t.Fatalf("seed %d: %d of %d rocks are left after %d crossings", seed, kept, count, crossings)
		}
	}
}

func TestAPlayerResumesInARestoredRegionWhateverItWasDoing(t *testing.T) {
	t.Parallel()
	for frames := 0; frames < 60; frames += 60 / tickRate {
		for victim := range 2 {
			s := newSim(t, "clean", halves)
			rocks.Table(s.nodes[victim].server).Spawn(rock{Number: 1, Pos: geom.Vec3{X: float32(10*victim - 5)}})
			p := s.join("Ann", geom.Vec3{X: -1})
			s.run(time.Second)
			for _, n := range s.nodes {
				n.takeCheckpoint()
			}
			p.stick = stick{X: 8, Fire: true}
			s.run(100*time.Millisecond + time.Duration(frames)*frameTime)
			home, _ := p.where()
			s.nodes[victim].crash()
			p.stick.X = 0
			s.run(3 * time.Second)
			s.nodes[victim].start()
			s.run(3 * time.Second)

			was := p.ship()
			p.stick = stick{Z: 8, Fire: true}
			s.run(time.Second)
			p.stick.Z = 0
			s.run(time.Second)
			n, peer := p.where()
			var truth ship
			for e := range peer.Owned() {
				if value, ok := ships.Table(n.server).Peek(e); ok {
					truth = value
				}
			}
			if truth != p.ship() || truth.Pos.Z < 7 || truth.Shots != was.Shots+1 ||
				p.ownSpawns != 2 || p.spawned[1] != 1 {
				t.Errorf("region %d, after %d frames: the ship is %+v, shown as %+v; %d own spawns, and %v",
					victim, frames, truth, p.ship(), p.ownSpawns, p.spawned)
			}
			if home == s.nodes[victim] && p.interruptions == 0 {
				t.Errorf("region %d, after %d frames: the client was not told", victim, frames)
			}
		}
	}
}

func TestABrokenConnectionResumesWithNothingLost(t *testing.T) {
	s := newSim(t, "clean", halves)
	p, heard := s.join("Ann", geom.Vec3{X: 20}), int32(0)
	s.run(3 * time.Second)
	s.step = func(n *node, _ *afterimage.Step) {
		for range notes.Received(n.server) {
			heard++
		}
	}
	check(t, notes.Tell(p.Client, note{}))
	s.run(frameTime)
	for _, conn := range s.nodes[1].conns {
		conn.Break(netsim.ErrClosed)
	}
	check(t, notes.Tell(p.Client, note{}))
	s.run(3 * time.Second)
	if heard != 2 || p.interruptions > 0 {
		t.Errorf("%d messages arrived, with %d interruptions", heard, p.interruptions)
	}
}

func TestAStalledRegionPausesItsPlayersAndThenPlaysOn(t *testing.T) {
	s := newSim(t, "clean", halves)
	e := rocks.Table(s.nodes[0].server).Spawn(rock{Pos: geom.Vec3{X: -30}, velocity: geom.Vec3{Z: 1}})
	p, heard := s.join("Ann", geom.Vec3{X: -20}), 0
	s.step = func(n *node, _ *afterimage.Step) {
		for range notes.Received(n.server) {
			heard++
		}
	}
	s.run(time.Second)
	s.nodes[0].idle = true
	was := s.kept()[e].Pos
	check(t, notes.Tell(p.Client, note{}))
	s.run(time.Minute)
	if !p.Paused() || s.kept()[e].Pos != was || heard > 0 {
		t.Errorf("paused %v; the rock went from %v to %v; %d messages", p.Paused(), was, s.kept()[e].Pos, heard)
	}
	check(t, notes.Tell(p.Client, note{}))
	s.nodes[0].idle = false
	s.run(time.Second)
	if p.Paused() || heard != 2 || p.interruptions > 0 {
		t.Errorf("paused %v, %d messages, %d interruptions", p.Paused(), heard, p.interruptions)
	}
}

func TestAClientGivesUpOnAWorldThatHasLostItsPlayer(t *testing.T) {
	s := newSim(t, "clean", halves)
	p := s.join("Ann", geom.Vec3{X: -20})
	p.mayEnd = true
	s.run(time.Second)
	s.nodes[0].crash()
	s.nodes[0].start()
	s.run(40 * time.Second)
	if p.err == nil || !strings.Contains(p.err.Error(), "no other server took over") {
		t.Errorf("the client ended with %v", p.err)
	}
}

func TestAForgedTicketIsRefused(t *testing.T) {
	hello, err := wire.Handshake{Resume: make([]byte, 24)}.Marshal()
	check(t, err)
	_, err = newSim(t, "clean", halves).nodes[0].Greet(hello)
	if err == nil || !strings.Contains(err.Error(), "ticket") {
		t.Errorf("got %v", err)
	}
}

func TestWhatAnOutageBetweenTwoRegionsLoses(t *testing.T) {
	for outage, loses := range map[time.Duration]bool{25 * time.Second: false, 35 * time.Second: true} {
		s := newSim(t, "perfect", halves)
		s.mayLog = loses
		e := rocks.Table(s.nodes[1].server).Spawn(rock{Pos: geom.Vec3{X: 5}})
		p := s.join("Ann", geom.Vec3{X: -20})
		var sent, got, last int32
		s.run(time.Second)
		s.step = func(n *node, _ *afterimage.Step) {
			for _, b := range bells.Received(n.server) {
				if got++; b.Number <= last {
					t.Fatalf("bell %d came after %d", b.Number, last)
				}
				last = b.Number
			}
			if r, ok := rocks.Table(n.server).Get(e); ok && s.cut != nil {
				r.Hits++
			} else if s.cut != nil {
				sent++
				check(t, bells.Send(n.server.KeeperOf(e), bell{Number: sent}))
			}
		}
		s.cut = func(int, int) bool { return true }
		s.run(outage)
		s.cut = nil
		s.run(3 * time.Second)
		if _, shown := p.rock(0); last != sent || got < sent != loses || s.logged > 0 != loses || shown.Hits != s.kept()[e].Hits {
			t.Errorf("after %v, %d of %d bells came, up to %d; %d warnings; the rock shows %d hits", outage, got, sent, last, s.logged, shown.Hits)
		}
	}
}

func TestARegionThatHasLostItsRecordsDoesNotStopItsNeighbours(t *testing.T) {
	s := newSim(t, "perfect", halves)
	s.mayLog = true
	west := s.nodes[0]
	near := rocks.Table(west.server).Spawn(rock{Pos: geom.Vec3{X: -5}, velocity: geom.Vec3{X: 5}})
	far := rocks.Table(west.server).Spawn(rock{Pos: geom.Vec3{X: -5}, velocity: geom.Vec3{X: 200}})
	west.takeCheckpoint()
	s.run(2 * time.Second)
	west.crash()
	s.handovers = nil
	west.start()
	s.run(4 * time.Second)
	if kept := s.kept(); len(kept) != 2 || kept[near].Pos.X < 10 || kept[far].Pos.X < 100 || s.logged == 0 {
		t.Errorf("the regions keep %v, and logged %d errors", kept, s.logged)
	}
}

func TestWhatAPlayerLeftBehindSurvivesACrashAfterItsCrossing(t *testing.T) {
	for _, broughtAlong := range []bool{false, true} {
		s := newSim(t, "perfect", halves)
		p := s.join("Ann", geom.Vec3{X: -20})
		s.run(time.Second)
		n, peer := p.where()
		chest := rocks.Table(n.server).SpawnFor(peer, rock{Pos: geom.Vec3{X: -20}, Loot: 9})
		cross := func() {
			for _, own := range ships.Table(n.server).All() {
				own.Pos.X *= -1
			}
			s.run(2 * time.Second)
		}
		if n.takeCheckpoint(); broughtAlong {
			cross()
			n, _ = p.where()
			r, _ := rocks.Table(n.server).Get(chest)
			r.Pos.X = 20
		}
		n.server.SetOwner(chest, nil)
		cross()
		if now, _ := p.where(); now == n {
			t.Fatal("the player has not crossed")
		}
		n.crash()
		n.start()
		if s.run(2 * time.Second); s.kept()[chest].Loot != 9 {
			t.Errorf("the chest is lost; brought along: %v", broughtAlong)
		}
	}
}
