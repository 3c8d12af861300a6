package test

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
)

// A Ball is predicted by all. A step adds Push to X.
type Ball struct {
	Pos    geom.Vec3 `net:"position,step=0.01"`
	Push   float32   `net:"step=0.01"`
	Spin   float32   `net:"step=0.01,threshold=0.5"`
	Health uint8     `net:"unpredicted"`
	Hits   uint8     `net:"reliable"`
	Guns   [2]struct{ Ammo uint8 }
	Tag    int32
}

type court struct {
	*game[Ball]
	pads afterimage.InputType[Pad]
}

func newCourt(t *testing.T, s setup, step func(*court, *afterimage.Step)) (*court, *player[Ball]) {
	c := &court{}
	s.entity.Prediction = afterimage.PredictedByAll
	s.declare = func(schema *afterimage.Schema) { c.pads = afterimage.Inputs[Pad](schema) }
	c.game = newGame[Ball](t, s)
	c.network.Step = func(s *afterimage.Step) { step(c, s) }
	p := c.join()
	p.Simulate(func(afterimage.Entity, *Ball) bool { return true })
	p.Client.PredictWorld(c.network.Step, nil)
	c.pads.Outbox(p.Client).Set(Pad{})
	return c, p
}

func roll(c *court, s *afterimage.Step) {
	for _, b := range c.kind.In(s).Simulated() {
		b.Pos.X += b.Push * s.Dt
	}
}

func TestStepsSeeOneOrderOnBothEnds(t *testing.T) {
	skipIfRacing(t)
	for seed := range uint64(6) {
		var simulated, all [2][]int32
		c, _ := newCourt(t, setup{profile: nettest.Bad, seed: seed, server: afterimage.ServerConfig{ViewRadius: 50}}, func(c *court, s *afterimage.Step) {
			end := map[bool]int{true: 1}[s.Server() == nil]
			inView := func(balls iter.Seq2[afterimage.Entity, *Ball]) (tags []int32) {
				for _, b := range balls {
					if b.Pos.X < 50 {
						tags = append(tags, b.Tag)
					}
				}
				return tags
			}
			simulated[end], all[end] = inView(c.kind.In(s).Simulated()), inView(c.kind.In(s).All())
		})
		var balls []afterimage.Entity
		for round := range 8 {
			for range 20 {
				balls = append(balls, c.Spawn(Ball{Tag: int32(len(balls)), Pos: at(99)}))
			}
			for _, e := range balls {
				switch b := c.edit(e); c.random.IntN(8) {
				case 0:
					c.Destroy(e)
				case 1:
					c.Sleep(e)
				case 2, 3, 4:
					if b != nil {
						b.Pos.X = 100 - b.Pos.X
					}
				}
			}
			c.run(3 * second)
			between(t, "balls in view", len(all[0]), 1, 20*(round+1))
			equal(t, "All", all[1], all[0])
			equal(t, "Simulated", simulated[1], simulated[0])
			equal(t, "order of spawning", slices.IsSorted(all[0]) && slices.IsSorted(simulated[0]), true)
		}
	}
}

func TestStepPutsToSleepAndWakesOnBothEndsWithNoCorrection(t *testing.T) {
	c, p := newCourt(t, setup{profile: nettest.Clean}, func(c *court, s *afterimage.Step) {
		balls := c.kind.In(s)
		for e, b := range balls.Simulated() {
			if b.Pos.X += s.Dt; s.Tick%40 == 10 {
				s.Sleep(e)
			}
		}
		for e := range balls.All() {
			if balls.Peek(e); s.Tick%40 == 0 {
				balls.Get(e)
			}
		}
	})
	e := c.Spawn(Ball{})
	c.run(9 * second)
	between(t, "a quarter of the way", c.edit(e).Pos.X, 2, 3)
	equal(t, "at rest", p.find(e).Pos, c.edit(e).Pos)
	equal(t, "corrections", p.Client.Stats().Corrections, 0)
}

func TestOnlyWhatIsPredictedIsExactAndOnlyForAsLong(t *testing.T) {
	c, p := newCourt(t, setup{profile: nettest.Clean}, roll)
	near, far, chosen := c.Spawn(Ball{Pos: at(0.1234), Tag: 1}), c.Spawn(Ball{Pos: at(0.1234), Tag: 2}), int32(1)
	p.Simulate(func(_ afterimage.Entity, b *Ball) bool { return b.Tag == chosen })
	c.run(second)
	equal(t, "near, far", []float32{p.find(near).Pos.X, p.find(far).Pos.X}, []float32{0.1234, 0.12})
	chosen = 2
	c.run(3 * second)
	equal(t, "swapped", []float32{p.find(near).Pos.X, p.find(far).Pos.X}, []float32{0.12, 0.1234})
	c.settle()
}

func TestReliableFieldSkipsNoValueWhilePredictionStartsAndStops(t *testing.T) {
	c, p := newCourt(t, setup{profile: nettest.Bad, seed: 5}, roll)
	e, wanted := c.Spawn(Ball{Push: 1}), false
	p.Simulate(func(afterimage.Entity, *Ball) bool { return wanted })
	c.run(2 * second)
	var seen, want []uint8
	p.OnFrame = func() {
		for _, change := range p.Changed() {
			if change.New.Hits != change.Old.Hits {
				seen = append(seen, change.New.Hits)
			}
		}
	}
	for i := range uint8(240) {
		c.edit(e).Hits, wanted, want = i+1, i%60 < 20, append(want, i+1)
		c.tick()
	}
	c.run(3 * second)
	equal(t, "values", seen, want)
}

func TestDifferenceWithinTheThresholdIsNoCorrectionAndGoesAtRest(t *testing.T) {
	for _, test := range []struct {
		change      func(*Ball)
		corrections int64
	}{
		{func(b *Ball) { b.Pos.Y += 0.004 }, 0},
		{func(b *Ball) { b.Pos.Y += 0.02 }, 1},
		{func(b *Ball) { b.Spin += 0.4 }, 0},
		{func(b *Ball) { b.Spin += 0.6 }, 1},
		{func(b *Ball) { b.Health = 70 }, 0},
	} {
		c, p := newCourt(t, setup{profile: nettest.Clean}, func(c *court, s *afterimage.Step) {
			for _, b := range c.kind.In(s).Simulated() {
				if s.Tick < 80 {
					b.Pos.X += s.Dt
				}
			}
		})
		e := c.Spawn(Ball{})
		c.run(2 * second)
		test.change(c.edit(e))
		c.run(4 * second)
		equal(t, "corrections", p.Client.Stats().Corrections, test.corrections)
		equal(t, "at rest", *p.find(e), *c.edit(e))
	}
}

func TestUnpredictedFieldShowsOnlyTheServersValues(t *testing.T) {
	c, p := newCourt(t, setup{profile: nettest.Bad}, func(c *court, s *afterimage.Step) {
		for _, b := range c.kind.In(s).Simulated() {
			b.Health++
		}
	})
	e := c.Spawn(Ball{})
	c.run(2 * second)
	p.OnFrame = func() { between(t, "behind the server", c.edit(e).Health-p.find(e).Health, 1, 20) }
	c.run(5 * second)
	equal(t, "corrections", p.Client.Stats().Corrections, 0)
}

func TestMispredictionIsNamedOnBothEnds(t *testing.T) {
	var serverLog, clientLog strings.Builder
	logTo := func(w io.Writer) *slog.Logger {
		return slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{Level: slog.LevelDebug}))
	}
	y := newYard(t, setup{profile: nettest.Clean, server: afterimage.ServerConfig{Logger: logTo(&serverLog)}})
	p := y.enter(afterimage.ClientConfig{Logger: logTo(&clientLog)})
	var tick int64
	y.network.Step = func(s *afterimage.Step) {
		if y.step(s); tick == 0 {
			tick, y.edit(p.pawn).Shots = s.Tick, 7
		}
	}
	y.run(second)
	want := afterimage.Misprediction{Field: "Pawn.Shots", Predicted: "0", Actual: "7", Tick: tick}
	equal(t, "client", p.Client.Stats().Misprediction, want)
	equal(t, "server", p.Peer().Stats().Misprediction, want)
	for _, log := range []string{serverLog.String(), clientLog.String()} {
		mentions(t, errors.New(log), "field=Pawn.Shots", "predicted=0", "actual=7", fmt.Sprint("tick=", tick), "guessed=false")
	}

	p.Up.SetOutage(true)
	p.Set(Pad{X: 5})
	y.run(600 * ms)
	equal(t, "once the player counts as silent", p.Client.Stats().Misprediction.Guessed, true)
	p.Up.SetOutage(false)
	y.run(2 * second)
	got := p.Peer().Stats()
	equal(t, "after a guess", []any{got.Misprediction.Field, got.Misprediction.Guessed}, []any{"Pawn.Pos", true})
	equal(t, "corrections", got.Corrections, p.corrections())
}

func TestMispredictionNamesANestedField(t *testing.T) {
	c, p := newCourt(t, setup{profile: nettest.Clean}, roll)
	e := c.Spawn(Ball{})
	c.run(second)
	c.edit(e).Guns[1].Ammo = 3
	c.run(second)
	equal(t, "field", p.Client.Stats().Misprediction.Field, "Ball.Guns[1].Ammo")
}
