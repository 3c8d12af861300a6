package main

import (
	"github.com/afterimage/afterimage"
)

// The scenes of versions.test.ts and limits.test.ts, which add their types to the game in feel.go.
type (
	// A Slot is an element of a list.
	Slot struct{ Count, Wear uint8 }
	// A Tank has fields that the test's clients lack.
	Tank struct {
		Heat  int32
		Gear  uint8  `net:"enum=park|high|low"`
		Paint string `net:"enum=red|blue"`
		Gun   struct {
			Ammo  uint8
			Marks []uint8 `net:"len=4"`
			Sight struct{ Zoom uint8 }
		}
		Slots []Slot `net:"len=2"`
		Coins int32
		Score int64
	}
	// A Canvas nearly fills a packet.
	Canvas struct {
		Strokes int32
		Paint   []byte `net:"len=700"`
	}
)

var (
	tanks    = afterimage.Entities[Tank](feel, afterimage.EntityConfig{Prediction: afterimage.PredictedByOwner})
	canvases = afterimage.Entities[Canvas](feel)
)

func init() {
	scenes["predicted tank"] = func(s *stage, step *afterimage.Step) {
		if tanks.Table(s.server).Len() == 0 {
			tanks.Table(s.server).SpawnFor(s.peers[0], newTank())
		}
		for _, tank := range tanks.In(step).Simulated() {
			tank.Heat++
			tank.Slots[0].Wear++
			tank.Gun.Sight.Zoom++
		}
	}
	scenes["delegated tank"] = func(s *stage, _ *afterimage.Step) { delegate(tanks.Table(s.server), 1, s.peers[0], newTank) }
	scenes["canvases"] = func(s *stage, _ *afterimage.Step) {
		delegate(canvases.Table(s.server), 150, s.peers[0], func() Canvas { return Canvas{Paint: make([]byte, 700)} })
	}
}

func newTank() Tank {
	tank := Tank{Heat: 9, Gear: 1, Paint: "blue", Slots: []Slot{{1, 7}}, Coins: 5, Score: 6}
	tank.Gun.Marks, tank.Gun.Sight.Zoom = []uint8{3}, 4
	return tank
}

func delegate[T any](table *afterimage.Table[T], count int, to *afterimage.Peer, value func() T) {
	for table.Len() < count {
		if err := table.Delegate(table.Spawn(value()), to, nil); err != nil {
			to.Kick(err.Error())
		}
	}
}
