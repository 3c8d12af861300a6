package replica

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
)

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestASpawnBecomesASample(t *testing.T) {
	for name, size := range map[string]int{"in one packet": 3, "in pieces": 5000} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, schema.PredictedByNone)
			f.run(2)
			_, u := f.spawn(unit{Pos: geom.Vec3{X: 3, Z: -40}, Tag: 7, Data: noise(size)})
			f.run(10)
			e := f.replica.Lookup(wire.NetID{Slot: 0, Born: 3})
			if e == nil || e.Left != 0 || f.sampled[0] != e || f.replica.Find(0, 2) != nil || f.replica.LoadedFrame == 0 {
				t.Fatalf("got entity %+v, and loaded in frame %d", e, f.replica.LoadedFrame)
			}
			f.expectValue(e, f.frame(), *u)
		})
	}
}

func TestEverySampleIsExactUnderLossAndReordering(t *testing.T) {
	const units, frames = 20, 400
	for seed := range uint64(5) {
		f, random := newFixture(t, schema.PredictedByNone), rand.New(rand.NewPCG(seed, 0))
		var values [units]*unit
		for i := range values {
			_, values[i] = f.spawn(unit{Tag: uint16(i)})
		}
		truth, inFlight, late := map[int64][]unit{}, map[int64][][]byte{}, 0
		f.onSample = func(e *Entity, frame int64, value unit) {
			f.expectValue(e, frame, truth[frame][value.Tag])
			if frame < e.Samples[len(e.Samples)-1].Frame {
				late++
			}
		}
		for frame := int64(1); frame <= frames; frame++ {
			for i, u := range values {
				if frame < frames-60 && (int(frame)/20+i)%3 > 0 { // each moves and rests in turn
					u.Pos.X += float32(i + random.IntN(3))
					u.Data = []byte{byte(frame / 7)}
				}
				truth[frame] = append(truth[frame], *u)
			}
			for _, packet := range f.tick() {
				for range random.IntN(3) { // lost, delivered once, or twice
					due := frame + random.Int64N(6)
					inFlight[due] = append(inFlight[due], packet)
				}
			}
			f.decode(inFlight[frame]...)
			f.replica.DrawnFrame = frame
			if random.IntN(3) > 0 {
				f.acknowledge()
			}
		}
		seen := slices.Collect(f.replica.Appearances())
		if len(seen) != units || late < 100 {
			t.Fatalf("seed %d: %d units, and %d samples out of order", seed, len(seen), late)
		}
		for _, e := range seen {
			f.expectValue(e, frames, *values[f.valueAt(e, frames).Tag])
		}
	}
}

func TestADuplicateIsIgnored(t *testing.T) {
	f := newFixture(t, schema.PredictedByNone)
	f.spawn(unit{})
	packet := f.tick()[0]
	if accepted := f.decode(packet, packet); accepted != 1 || len(f.sampled) != 1 {
		t.Errorf("%d packets were accepted, with %d samples", accepted, len(f.sampled))
	}
}

func TestALatePacketDoesNotTurnBackTheStatus(t *testing.T) {
	f := newFixture(t, schema.PredictedByNone)
	_, u := f.spawn(unit{})
	f.run(3)
	u.Tag++
	early := f.tick()
	f.server.SetPaused(true)
	f.decode(f.tick()...)
	if f.decode(early...) != 1 || !f.replica.Status.Paused || f.replica.NewestFrame() != f.frame() {
		t.Errorf("got status %+v as of frame %d", f.replica.Status, f.replica.NewestFrame())
	}
}

func TestASlotIsReusedAfterADeparture(t *testing.T) {
	for _, destroyed := range []bool{false, true} {
		f := newFixture(t, schema.PredictedByNone)
		id, _ := f.spawn(unit{Tag: 1})
		f.run(3)
		first := f.sampled[0]
		first.User = "on screen"
		if destroyed {
			f.server.Destroy(id)
		} else {
			f.server.SetPrivate(id, true)
		}
		f.run(45) // until no late packet can name it
		if len(f.departed) == 0 || first.Left != 4 || first.Destroyed != destroyed {
			t.Fatalf("after %d departures the entity is %+v", len(f.departed), first)
		}
		f.spawn(unit{Tag: 2})
		f.run(3)
		second := f.replica.Find(first.Slot, f.frame())
		if second == first || second.Born != 49 || f.replica.Find(first.Slot, 3) != first {
			t.Fatalf("the slot holds %+v", second)
		}
		f.expectValue(first, 3, unit{Tag: 1})
		f.expectValue(second, 49, unit{Tag: 2})
	}
}

func TestADepartureMayOvertakeItsSpawn(t *testing.T) {
	f := newFixture(t, schema.PredictedByNone)
	id, _ := f.spawn(unit{Tag: 1})
	spawn := f.tick()
	f.server.Destroy(id)
	f.decode(f.tick()...)
	f.decode(spawn...)
	if len(f.departed) != 1 || !slices.Equal(f.sampled, f.departed) || f.sampled[0].Left != 2 {
		t.Fatalf("got samples of %v and departures of %v", f.sampled, f.departed)
	}
}

func TestAFrameIsCompleteOnceAllItsPredictedRecordsHaveArrived(t *testing.T) {
	f := newFixture(t, schema.PredictedByAll)
	f.run(5)
	for i := range 30 {
		id, _ := f.spawn(unit{Tag: uint16(i), Data: noise(60)})
		f.server.SetOwner(id, f.server.Peers()[0])
	}
	packets := f.tick()
	f.decode(packets[1:]...)
	if len(packets) < 2 || f.replica.CompleteFrame == f.frame() {
		t.Fatalf("frame %d is complete without one of its %d packets", f.replica.CompleteFrame, len(packets))
	}
	f.decode(packets[0])
	if f.replica.CompleteFrame != f.frame() {
		t.Errorf("frame %d is the last complete one, want %d", f.replica.CompleteFrame, f.frame())
	}
}

func TestALongGameHoldsNoMoreThanAShortOne(t *testing.T) {
	f := newFixture(t, schema.PredictedByNone)
	_, mover := f.spawn(unit{})
	mostHeld := func(rounds int) (most int64) {
		for range rounds {
			id, _ := f.spawn(unit{Data: noise(100)})
			for range 4 {
				mover.Pos.X++
				f.run(1)
			}
			f.server.Destroy(id)
			most = max(most, f.replica.held)
		}
		return most
	}
	if short, long := mostHeld(100), mostHeld(600); long > short {
		t.Errorf("%d bytes were held early on, and %d later", short, long)
	}
}

func TestSamplesOnScreenAreKeptUpToALimit(t *testing.T) {
	const drawnFrame = 10
	f := newFixture(t, schema.PredictedByNone)
	_, u := f.spawn(unit{})
	for f.frame() < 3*maxSamples {
		u.Pos.X++
		f.replica.DrawnFrame = drawnFrame
		f.run(1)
		if f.frame() == maxSamples/4 {
			f.expectValue(f.sampled[0], drawnFrame, unit{Pos: geom.Vec3{X: drawnFrame}})
		}
	}
	if kept := len(f.sampled[0].Samples); kept > maxSamples {
		t.Errorf("a screen that is stuck keeps %d samples", kept)
	}
}

func TestStateBeyondMaxBytesIsAnError(t *testing.T) {
	for name, c := range map[string]struct{ units, bytes int }{"many entities": {100, 0}, "one blob": {1, 90_000}} {
		f := newFixture(t, schema.PredictedByNone)
		f.replica.MaxBytes = 50_000
		for range c.units {
			f.spawn(unit{Data: make([]byte, c.bytes)})
		}
		var err error
		for err == nil && f.frame() < 100 {
			for _, packet := range f.tick() {
				if err == nil {
					_, _, err = f.replica.Receive(packet, f.now)
				}
			}
			f.acknowledge()
		}
		if err == nil || !strings.Contains(err.Error(), "MaxStateBytes") {
			t.Errorf("%s: got error %v", name, err)
		}
	}
}

func TestPacketsThatNoServerWritesAreRefused(t *testing.T) {
	departs := func(born int64, op wire.Op) func(*wire.Writer) {
		return func(w *wire.Writer) {
			w.EndSegments()
			w.Arrival(0, born)
			w.Op(wire.Arriving, op)
			w.EndArrivals()
			w.NoKnown()
		}
	}
	for name, c := range map[string]struct {
		write func(*wire.Writer)
		want  error
	}{
		"a departure, which is sound": {departs(1, wire.Left), nil},
		"a delta with no baseline":    {departs(1, wire.Delta), wire.ErrDamaged},
		"a slot that is still in use": {departs(2, wire.Left), wire.ErrDamaged},
		"an unknown stream":           {func(w *wire.Writer) { w.Segment(99, link.Segment{}) }, wire.ErrDamaged},
		"a slot that is not known": {func(w *wire.Writer) {
			w.EndSegments()
			w.EndArrivals()
			w.Known(wire.Known{})
			w.Exception(5)
			w.Op(wire.Unexpected, wire.Left)
			w.EndExceptions()
		}, wire.ErrDamaged},
	} {
		f := newFixture(t, schema.PredictedByNone)
		f.spawn(unit{})
		f.run(1)
		var w wire.Writer
		model := wire.NewModel()
		w.Reset(wire.MaxDatagram)
		w.Header(&model, 0, 2, 2)
		w.Extras(wire.Status{}, nil)
		c.write(&w)
		if _, ok, err := f.replica.Receive(w.Finish(), f.now); !errors.Is(err, c.want) || ok != (c.want == nil) {
			t.Errorf("%s: got %v and error %v", name, ok, err)
		}
	}
}

func TestDamagedPacketsNeverPanic(t *testing.T) {
	f := newFixture(t, schema.PredictedByNone)
	var packets [][]byte
	for i := range 12 {
		_, u := f.spawn(unit{Data: noise(i * i * 10)})
		f.run(1)
		u.Pos.X, packets = float32(i), append(packets, f.down...)
	}
	refused := 0
	for seed := range uint64(300) {
		random, r := rand.New(rand.NewPCG(seed, 0)), New(&f.server.Types().Described, cadence, 0)
		r.Listener = f
		damaged := random.IntN(len(packets))
		for i, packet := range packets {
			if i == damaged {
				packet = slices.Clone(packet[:len(packet)-random.IntN(2)*random.IntN(len(packet))])
				packet[random.IntN(len(packet))] ^= 1 << random.IntN(8)
			}
			if _, _, err := r.Receive(packet, f.now); err != nil {
				refused++
				break
			}
		}
	}
	if refused < 50 {
		t.Errorf("only %d damaged packets were refused", refused)
	}
}
