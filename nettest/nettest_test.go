package nettest_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
)

type Ship struct {
	Pos  geom.Vec3 `net:"position,step=0.01"`
	Hull uint8
	Name string
}

// A scene is one ship and one player.
type scene struct {
	*nettest.Network
	player *nettest.Player
	ships  *afterimage.Table[Ship]
	drawn  *afterimage.View[Ship]
}

func newScene(t *testing.T, config nettest.Config) scene {
	schema := afterimage.NewSchema("test", 20)
	ships := afterimage.Entities[Ship](schema)
	server, err := afterimage.NewServer(schema, afterimage.ServerConfig{})
	check(t, err)
	s := scene{Network: nettest.New(schema, server, config), ships: ships.Table(server)}
	s.player, err = s.Join(nil, afterimage.ClientConfig{})
	check(t, err)
	s.drawn = ships.View(s.player.Client)
	s.ships.Single()
	return s
}

func (s scene) fly() { s.Step = func(*afterimage.Step) { s.ships.Single().Pos.X++ } }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSettleFailsAndSaysWhy(t *testing.T) {
	for want, spoil := range map[string]func(scene, *Ship){
		"differs in Pos":    func(_ scene, drawn *Ship) { drawn.Pos.X++ },
		"differs in Hull":   func(_ scene, drawn *Ship) { drawn.Hull++ },
		"differs in Name":   func(_ scene, drawn *Ship) { drawn.Name = "x" },
		"still not settled": func(s scene, _ *Ship) { s.fly() },
		"lacks Ship":        func(s scene, _ *Ship) { s.player.Down.SetOutage(true); s.ships.Spawn(Ship{}) },
		"still shows Ship": func(s scene, _ *Ship) {
			s.player.Down.SetOutage(true)
			for e := range s.ships.All() {
				s.player.Peer().Hide(e)
			}
		},
	} {
		s := newScene(t, nettest.Config{})
		check(t, s.Settle())
		drawn, _ := s.drawn.Single()
		spoil(s, drawn)
		if err := s.Settle(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want %q", err, want)
		}
	}
}

func TestWronglyDecodedSampleFailsTheRun(t *testing.T) {
	s := newScene(t, nettest.Config{})
	s.ships.Single().Name = "a name that fills most of the first packet"
	s.player.Down.Intercept(func(payload []byte) (time.Duration, bool) {
		payload[len(payload)/2]++
		return 0, false
	})
	err := s.Run(90 * time.Millisecond)
	if err == nil || !strings.Contains(err.Error(), "differently from the server") {
		t.Fatalf("got error %v", err)
	}
}

func TestSeedFixesTheRun(t *testing.T) {
	play := func(seed uint64) (times []float64) {
		s := newScene(t, nettest.Config{Profile: nettest.Awful, Seed: seed})
		s.fly()
		s.player.OnFrame = func() { times = append(times, s.player.Client.RenderTime()) }
		check(t, s.Run(3*time.Second))
		return times
	}
	if first := play(1); !slices.Equal(first, play(1)) || slices.Equal(first, play(2)) {
		t.Fatal("runs must be alike for one seed, and differ between two")
	}
}

func TestTicksAndFramesKeepTheirRates(t *testing.T) {
	s := newScene(t, nettest.Config{FrameRate: 100})
	ticks, frames, start := 0, 0, s.Now()
	s.Step = func(*afterimage.Step) { ticks++ }
	s.player.OnFrame = func() { frames++ }
	s.player.Freeze(time.Second)
	check(t, s.Run(3*time.Second))
	check(t, s.Tick())
	if elapsed := s.Now().Sub(start); ticks != 61 || frames != 205 || elapsed != 3050*time.Millisecond {
		t.Fatalf("got %d ticks and %d frames in %v", ticks, frames, elapsed)
	}
}

func TestDroppedPlayerIsNoFault(t *testing.T) {
	s := newScene(t, nettest.Config{})
	check(t, s.Tick())
	s.player.Drop()
	check(t, s.Settle())
	if !errors.Is(s.player.Err(), nettest.ErrDropped) || !errors.Is(s.player.Peer().Err(), nettest.ErrDropped) {
		t.Fatalf("got %v and %v", s.player.Err(), s.player.Peer().Err())
	}
}

func TestImpossibleProfileIsRefused(t *testing.T) {
	if newScene(t, nettest.Config{}).player.SetProfile(nettest.Profile{Loss: 2}) == nil {
		t.Fatal("a loss of 200% was accepted")
	}
}
