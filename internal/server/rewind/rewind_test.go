package rewind

import (
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/server/interest"
	"github.com/afterimage/afterimage/internal/server/snapshot"
	"github.com/afterimage/afterimage/internal/server/world"
)

type target struct {
	Pos    geom.Vec3 `net:"position,step=0.125"`
	Health int32
}

// A scene has a frame every second tick, and goes back window frames.
type scene struct {
	*Rewinder
	kind *world.Kind
}

const window = 10

func newScene(t *testing.T) scene {
	b, err := bind.Compile[target](bind.Options{})
	if err != nil {
		t.Fatal(err)
	}
	cadence := clock.Cadence{TickRate: 40, SendRate: 20}
	w := world.New(world.Config{Cadence: cadence, HistoryFrames: 2 * window, RewindFrames: window, Log: slog.Default()})
	source := &snapshot.Source{World: w, Index: interest.NewIndex(w, 20), Cadence: cadence}
	return scene{New(source, new(clock.Step)), w.AddKind(b, world.Settings{})}
}

func (s scene) spawn(value *target) *world.Entity {
	return s.world.Spawn(s.kind, unsafe.Pointer(value))
}

func (s scene) runFrame() {
	var c world.Capturer
	for _, e := range s.kind.Awake {
		c.Capture(s.world, e, s.frame+1)
	}
	s.world.Sweep()
	s.source.Index.Rebuild()
	s.Record(s.frame + 1)
	s.world.EndFrame(s.frame)
}

func (s scene) at(e *world.Entity, tick float64) (past target, ok bool) {
	ok = s.Write(e, &View{Time: tick}, unsafe.Pointer(&past))
	return past, ok
}

func TestWriteBlendsMotionWithinTheWindow(t *testing.T) {
	s, value := newScene(t), new(target)
	e := s.spawn(value)
	for frame := int32(1); frame <= 30; frame++ {
		value.Pos.X, value.Health = float32(2*frame), frame // so X is the tick
		s.runFrame()
	}
	for _, c := range []struct{ tick, want float64 }{{50, 50}, {51.5, 51.5}, {60, 60}, {99, 60}, {3, 40}, {math.NaN(), 60}} {
		want := target{geom.Vec3{X: float32(c.want)}, int32(c.want) / 2}
		if got, ok := s.at(e, c.tick); !ok || got != want {
			t.Errorf("tick %v: got %+v, %v; want %+v", c.tick, got, ok, want)
		}
	}
}

func TestNothingIsSeenBeforeItsSpawnOrOnTheWayOfATeleport(t *testing.T) {
	s, value := newScene(t), new(target)
	s.runFrame()
	e := s.spawn(value)
	if _, ok := s.at(e, 2); ok {
		t.Error("it was there before any capture")
	}
	s.runFrame()
	value.Pos.X = 100
	e.Teleport()
	s.runFrame()
	if _, ok := s.at(e, 3); ok {
		t.Error("it was there before its first frame")
	}
	if got, ok := s.at(e, 5); !ok || got.Pos.X != 0 {
		t.Errorf("between the two places: got %+v, %v", got, ok)
	}
}

func TestSearchAgreesWithRewindingEveryEntity(t *testing.T) {
	s, random, found := newScene(t), rand.New(rand.NewPCG(1, 0)), 0
	within := func(size float32) geom.Vec3 {
		return geom.Vec3{X: 2*random.Float32() - 1, Z: 2*random.Float32() - 1}.Scale(size)
	}
	for range 200 {
		s.spawn(&target{Pos: within(100)})
	}
	for range 200 {
		for i, e := range s.kind.All {
			value := (*target)(e.Value)
			value.Pos = value.Pos.Add(within(2))
			if random.IntN(50) == 0 {
				value.Pos = within(100)
				if i%2 == 0 { // the others only outrun the rest
					e.Teleport()
				}
			}
		}
		s.runFrame()
		tick := 2 * (float64(s.frame) - window*random.Float64())
		region := interest.Region{Centre: within(100), Radius: 25}
		var got, want []uint64
		s.Search(s.kind, &View{Time: tick}, region, func(e *world.Entity) bool {
			got = append(got, e.ID)
			return true
		})
		for _, e := range s.kind.All {
			if past, ok := s.at(e, tick); ok && region.Touches(past.Pos, 0) {
				want = append(want, e.ID)
			}
		}
		slices.Sort(got)
		if !slices.Equal(got, want) {
			t.Fatalf("tick %v of frame %d: found %v, want %v", tick, s.frame, got, want)
		}
		found += len(got)
	}
	if found < 500 {
		t.Errorf("the searches found only %d", found)
	}
}
