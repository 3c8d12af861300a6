package region_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/unwrap"
)

func TestAPlannedMoveCostsAPlayerNothing(t *testing.T) {
	t.Parallel()
	for _, network := range []string{"perfect", "average", "bad"} {
		s := newSim(t, network, halves)
		rocks.Table(s.nodes[0].server).Spawn(rock{Number: 1, Pos: geom.Vec3{X: -5}})
		rocks.Table(s.nodes[1].server).Spawn(rock{Number: 2, Pos: geom.Vec3{X: 5}})
		p, shots := &talker{player: s.join("Ann", geom.Vec3{X: -20})}, int32(0)
		s.run(2 * time.Second)
		s.step = func(n *node, _ *afterimage.Step) {
			for peer, heard := range notes.Received(n.server) {
				a := peer.Data().(*account)
				if a.heard++; heard.Number != a.heard {
					t.Fatalf("%s: note %d came in place of %d", network, heard.Number, a.heard)
				}
				check(t, notes.Send(peer.Only(), heard))
			}
		}
		p.onFrame = func() {
			if p.talk(t); s.frames%20 == 0 {
				p.stick.Fire, shots = true, shots+1
			}
		}
		before := s.epoch
		for range 5 {
			s.nodes[0].beginMove()
			s.run(4 * time.Second)
		}
		p.onFrame = func() {
			for n := range notes.Heard(p.Client) {
				p.heard = n.Number
			}
		}
		s.run(3 * time.Second)
		if s.epoch != before+5 || p.heard != p.sent || p.ship().Shots != shots || p.interruptions > 0 || p.ownSpawns != 2 || len(p.despawned) > 0 {
			t.Errorf("%s: after %d moves, heard %d of %d, shot %d of %d, %d interruptions, %d own spawns, despawns %v",
				network, s.epoch-before, p.heard, p.sent, p.ship().Shots, shots, p.interruptions, p.ownSpawns, p.despawned)
		}
	}
}

func TestAPlayerWhoConnectsAsItsRegionMovesPlaysOn(t *testing.T) {
	s := newSim(t, "average", halves)
	n := s.nodes[0]
	s.run(time.Second)
	if !n.Expect() {
		t.Fatal("the region takes no joins")
	}
	n.beginMove()
	if s.run(2 * time.Second); n.lobby == nil || n.Expect() {
		t.Fatal("the region has not waited, or takes more joins")
	}
	p := s.join("Ann", geom.Vec3{X: -20})
	if s.run(4 * time.Second); n.lobby != nil || !p.Loaded() || p.ship().Gold != 77 || p.interruptions > 0 {
		t.Errorf("moved %v, loaded %v, with %d interruptions", n.lobby == nil, p.Loaded(), p.interruptions)
	}
}

func TestAClientThatDoesNotAgreeHoldsUpAMoveOnlyBriefly(t *testing.T) {
	s := newSim(t, "clean", halves)
	n, p := s.nodes[0], s.join("Ann", geom.Vec3{X: -20})
	s.run(time.Second)
	s.players = nil // it is frozen
	n.beginMove()
	if s.run(4 * time.Second); n.lobby != nil {
		t.Fatal("the region still waits")
	}
	s.players = []*player{p}
	if s.run(3 * time.Second); p.interruptions != 1 || p.ownSpawns != 2 {
		t.Errorf("%d interruptions and %d own spawns", p.interruptions, p.ownSpawns)
	}
}

func TestATicketExpiresUnlessItsPlayerStays(t *testing.T) {
	s := newSim(t, "perfect", halves)
	p := s.join("Ann", geom.Vec3{X: -20})
	greet := func(ticket []byte) error {
		hello, err := wire.Handshake{Resume: ticket}.Marshal()
		check(t, err)
		_, err = s.nodes[1].Greet(hello)
		return err
	}
	s.run(time.Second)
	replica := unwrap.Client(p.Client).Replica()
	first := replica.Region.Ticket
	s.run(time.Minute)
	check(t, greet(first))
	s.run(20 * time.Second)
	check(t, greet(replica.Region.Ticket))
	if err := greet(first); !strings.Contains(fmt.Sprint(err), "expired") {
		t.Errorf("got %v", err)
	}
}

func TestARegionMovesInTheWorldsFirstTick(t *testing.T) {
	s := newSim(t, "clean", halves)
	s.tick = 0
	for _, n := range s.nodes {
		n.start()
	}
	n := s.nodes[0]
	n.beginMove()
	if s.run(2 * time.Second); n.lobby != nil {
		t.Error("the region still waits")
	}
}
