package region_test

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/cluster/mirror"
	"github.com/afterimage/afterimage/internal/server/checkpoint"
)

var newGolden = flag.String("new-golden", "", "write a checkpoint of the present format to this file")

// stock gives the western region a little of everything, and a player.
func stock(s *sim) {
	west := s.nodes[0].server
	cart := rocks.Table(west).Spawn(rock{Number: 1, Pos: geom.Vec3{X: -5.125}, route: map[string][]float64{"a": {0.1}}})
	rider := rocks.Table(west).Spawn(rock{Number: 2, Parent: cart, Pos: geom.Vec3{Y: 1}, stealthy: true, Plan: "dig"})
	west.SetTeam(rider, "red")
	west.SetZones(cart, "red", "blue")
	west.Sleep(cart)
	s.join("Ann", geom.Vec3{X: -20})
	s.step = func(n *node, _ *afterimage.Step) {
		for peer := range n.server.Joined() {
			peer.SetZones("red")
			n.rule.Assign(peer, true)
		}
	}
	s.run(time.Second)
}

func storedCheckpoint(s *sim) []byte {
	s.nodes[0].takeCheckpoint()
	s.nodes[0].store()
	return s.nodes[0].checkpoint
}

// Each format version keeps its file for good.
func TestCheckpointsOfEveryVersionOpenWhole(t *testing.T) {
	if *newGolden != "" {
		s := newSim(t, "perfect", halves)
		stock(s)
		check(t, os.WriteFile(*newGolden, storedCheckpoint(s), 0o644))
	}
	for version := 1; version <= checkpoint.Version; version++ {
		s := newSim(t, "perfect", halves)
		stock(s)
		p, n := s.players[0], s.nodes[0]
		n.crash()
		var err error
		n.checkpoint, err = os.ReadFile("testdata/checkpoint-" + string(rune('0'+version)))
		check(t, err)
		n.start()
		s.run(3 * time.Second)

		cart, _ := p.rock(1)
		_, rider := p.rock(2)
		if rider == nil || rider.Parent != cart || rider.Plan != "dig" || p.ship().Gold != 77 || p.interruptions != 1 {
			t.Fatalf("version %d: the client has %+v and %+v", version, rider, p.ship())
		}
		asleep := slices.Collect(rocks.Table(n.server).Sleeping())
		if kept := s.kept()[asleep[0]]; kept.Pos.X != -5.125 || kept.route["a"][0] != 0.1 {
			t.Errorf("version %d: the cart is %+v", version, kept)
		}
	}
}

func TestACheckpointThatCannotBeReadIsRefusedWithTheCause(t *testing.T) {
	s := newSim(t, "perfect", halves)
	stock(s)
	sound := storedCheckpoint(s)
	newer := slices.Clone(sound)
	newer[4]++
	for cause, data := range map[string][]byte{
		"format version 2": newer, "damaged": sound[:len(sound)-9], "not a checkpoint": []byte("PK"),
	} {
		err := newSim(t, "perfect", halves).nodes[0].Restore(data, nil, s.now)
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, not %q", err, cause)
		}
	}
}

// FuzzMirror gives a region a frame among sound ones.
func FuzzMirror(f *testing.F) {
	f.Add([]byte{6, 2, 0, 1, 1, 0, 0xff, 0x80, 0x11, 0x22, 0x33, 0x44, 0x55, 0x66, 0x77, 0x88, 0x99, 0xaa, 0xbb, 0xcc})
	f.Fuzz(func(t *testing.T, frame []byte) {
		s := newSim(t, "perfect", halves)
		s.mayLog = true
		rocks.Table(s.nodes[1].server).Spawn(rock{Pos: geom.Vec3{X: 5}, velocity: geom.Vec3{Z: 1}})
		s.run(200 * time.Millisecond)
		if _, err := mirror.Parse(frame, halves.Len()); err == nil {
			s.nodes[0].ReceiveMirrorFrame(frame)
			s.run(200 * time.Millisecond)
		}
		if len(s.kept()) != 1 {
			t.Error("a mirror frame changed what the regions keep")
		}
	})
}
