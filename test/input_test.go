package test

import (
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/nettest"
)

func TestInputsArriveJustInTime(t *testing.T) {
	for _, profile := range []nettest.Profile{nettest.Perfect, nettest.Clean} {
		y := newYard(t, setup{profile: profile})
		p := y.enter(afterimage.ClientConfig{})
		y.run(5 * second)
		start := y.network.Now()
		p.Set(Pad{X: 1})
		y.until(second, "the input", func() bool { return y.edit(p.pawn).Speed > 0 })
		between(t, "delay", y.network.Now().Sub(start), profile.RoundTrip/2, profile.RoundTrip/2+110*ms)
		equal(t, "guesses", y.count(guessed), 0)
	}
}

func TestLostPacketsLoseNoInput(t *testing.T) {
	y := newYard(t, setup{profile: nettest.Clean})
	p, packets := y.enter(afterimage.ClientConfig{}), 0
	p.Up.Intercept(func([]byte) (time.Duration, bool) { packets++; return 0, packets%5 == 0 })
	y.run(10 * second)
	y.inputs = nil
	y.run(10 * second)
	between(t, "guesses in 200 ticks", y.count(guessed), 0, 2)
}

func TestMissingInputsAreGuessedAndPlayGoesOn(t *testing.T) {
	y := newYard(t, setup{profile: nettest.Clean})
	p := y.enter(afterimage.ClientConfig{})
	p.Set(Pad{X: 1, Fire: true})
	y.until(second, "the press", func() bool { return y.count(fired) == 1 })
	p.Up.SetOutage(true)
	y.run(second)
	equal(t, "first guess", y.inputs[slices.IndexFunc(y.inputs, guessed)].Value, Pad{X: 1})
	equal(t, "last guess", y.inputs[len(y.inputs)-1].Value, Pad{})
	between(t, "guesses", y.count(guessed), 17, 20)
	p.Up.SetOutage(false)
	y.run(second)
	equal(t, "still guessing", y.inputs[len(y.inputs)-1].Guessed, false)
	equal(t, "presses", y.count(fired), 1)
}

func TestVeryOldInputIsIgnored(t *testing.T) {
	y := newYard(t, setup{profile: nettest.Clean})
	p := y.enter(afterimage.ClientConfig{})
	p.Set(Pad{X: 9})
	y.run(second)
	p.Up.Intercept(func([]byte) (time.Duration, bool) { return 8 * second, false })
	y.run(100 * ms)
	p.Up.Intercept(nil)
	p.Set(Pad{})
	y.run(2 * second)
	y.inputs = nil
	before := p.corrections()
	y.run(8 * second)
	equal(t, "old inputs", y.count(func(in afterimage.Input[Pad]) bool { return in.Value.X != 0 }), 0)
	equal(t, "corrections", p.corrections(), before)
}

func TestPressShorterThanATickRunsOnceOnAnyNetwork(t *testing.T) {
	for _, profile := range []nettest.Profile{nettest.Perfect, nettest.Awful} {
		y := newYard(t, setup{profile: profile})
		p, frame := y.enter(afterimage.ClientConfig{}), 0
		var want, got []float32
		p.OnFrame = func() {
			frame++
			pad := Pad{Mark: float32(frame), Fire: frame%4 == 0 && len(want) < 300} // more than a press's number holds
			if p.Set(pad); pad.Fire {
				want = append(want, pad.Mark)
			}
		}
		y.run(25 * second)
		for _, in := range y.inputs {
			if fired(in) {
				got = append(got, in.Value.Mark)
			}
		}
		equal(t, "presses", len(got), 300)
		equal(t, "their marks", got, want)
	}
}

func TestLatePressKeepsItsViewTime(t *testing.T) {
	y := newYard(t, setup{profile: nettest.Clean, server: afterimage.ServerConfig{RewindSlack: 500 * ms}})
	p := y.enter(afterimage.ClientConfig{})
	p.Up.SetOutage(true)
	p.Set(Pad{Fire: true})
	seen := p.Client.RenderTime()
	y.run(400 * ms)
	p.Up.SetOutage(false)
	y.run(second)
	equal(t, "presses", y.count(fired), 1)
	i := slices.IndexFunc(y.inputs, fired)
	between(t, "ticks until it ran", i, 8, 12)
	between(t, "view time", y.inputs[i].ViewTime, seen-0.01, seen+0.01)
}

func TestBatchedInputsSavePacketsAndAreOnTime(t *testing.T) {
	sent := map[int]int{}
	for _, rate := range []int{0, 15} {
		y := newYard(t, setup{tickRate: 60, profile: nettest.Clean, server: afterimage.ServerConfig{SendRate: 10}})
		p := y.enter(afterimage.ClientConfig{InputRate: rate})
		tap(p.Up, func([]byte) { sent[rate]++ })
		y.run(4 * second)
		equal(t, "guesses", y.count(guessed), 0)
	}
	between(t, "packets, unbatched", sent[0], 4*60-2, 4*70)
	between(t, "packets, batched", sent[15], 4*15-1, 4*25)
}

func TestPeerThatOwnsNothingSendsInputs(t *testing.T) {
	y := newYard(t, setup{profile: nettest.Clean})
	p := y.join()
	equal(t, "guessed at first", y.pads.Inbox(y.Server).From(p.Peer()).Guessed, true)
	y.pads.Outbox(p.Client).Set(Pad{X: 7})
	y.run(2 * second)
	in := y.pads.Inbox(y.Server).From(p.Peer())
	equal(t, "input", []any{in.Value, in.Guessed}, []any{Pad{X: 7}, false})
}

func TestInputsCountAgainAfterAFreezeAndUnderDrift(t *testing.T) {
	for _, drift := range []float64{0, 0.005, -0.005} {
		y := newYard(t, setup{profile: nettest.Clean})
		p := y.enterWith(afterimage.ClientConfig{}, func(p *pilot) {
			p.SetClockDrift(drift)
			afterimage.Predict(p.View, p.Outbox, y.walk)
		})
		p.Set(Pad{X: 1})
		y.run(second)
		p.Freeze(5 * second)
		y.run(6 * second)
		y.inputs = nil
		y.run(20 * second)
		between(t, "guesses in 400 ticks", y.count(guessed), 0, 2)
		between(t, "lead", p.x()-y.edit(p.pawn).Pos.X, 0, 0.2)
	}
}

func TestMisplacedDeliveryTagsAreRefused(t *testing.T) {
	type pressed struct {
		Inner struct {
			Fire bool `net:"press"`
		}
	}
	type sure struct {
		Score int8 `net:"reliable"`
	}
	for _, c := range []struct {
		declare func(*afterimage.Schema)
		want    string
	}{
		{func(s *afterimage.Schema) { afterimage.Entities[pressed](s) }, "only an input"},
		{func(s *afterimage.Schema) { afterimage.Messages[pressed](s) }, "only an input"},
		{func(s *afterimage.Schema) { afterimage.Inputs[sure](s) }, "only an entity"},
		{func(s *afterimage.Schema) { afterimage.Messages[sure](s) }, "only an entity"},
		{func(s *afterimage.Schema) { afterimage.Requests[Dot, sure](s) }, "Score"},
		{func(s *afterimage.Schema) { afterimage.Inputs[Crate](s) }, "over 128 bytes"},
	} {
		schema := afterimage.NewSchema("tags", 20)
		c.declare(schema)
		_, err := afterimage.NewServer(schema, afterimage.ServerConfig{})
		mentions(t, err, c.want)
	}
}
