package test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/nettest"
)

// Controls is an input with a field of each fate.
type Controls struct {
	X    int8
	Yaw  float32 `net:"angle"`
	Zoom uint8   `net:"keep"`
	Fire bool    `net:"press"`
}

// A booth is one player whose inputs are logged. A second input type is never set.
type booth struct {
	*game[Dot]
	*afterimage.Outbox[Controls]
	p      *player[Dot]
	inputs []afterimage.Input[Controls]
	// ranAt is when each press ran.
	ranAt []time.Time
}

func newBooth(t *testing.T, tickRate int, input afterimage.InputConfig, client afterimage.ClientConfig) *booth {
	var unused afterimage.InputType[Pad]
	var controls afterimage.InputType[Controls]
	declare := func(s *afterimage.Schema) {
		unused, controls = afterimage.Inputs[Pad](s), afterimage.Inputs[Controls](s, input)
	}
	b := &booth{game: newGame[Dot](t, setup{tickRate: tickRate, profile: nettest.Clean, declare: declare})}
	b.p = b.joinWith(client)
	b.Outbox = controls.Outbox(b.p.Client)
	b.network.Step = func(s *afterimage.Step) {
		in := controls.In(s).From(b.p.Peer())
		b.inputs = append(b.inputs, in)
		if in.Value.Fire {
			b.ranAt = append(b.ranAt, b.network.Now())
		}
		equal(t, "the input that was never set", unused.In(s).From(b.p.Peer()).Value, Pad{})
	}
	return b
}

// hold gives an input until the clocks have settled, and empties the log.
func (b *booth) hold(c Controls) {
	b.Set(c)
	b.run(6 * second)
	b.inputs = nil
}

func (b *booth) last() afterimage.Input[Controls] { return b.inputs[len(b.inputs)-1] }

func (b *booth) where(test func(afterimage.Input[Controls]) bool) []afterimage.Input[Controls] {
	return slices.DeleteFunc(slices.Clone(b.inputs), func(in afterimage.Input[Controls]) bool { return !test(in) })
}

func (b *booth) outage(on bool) {
	b.p.Up.SetOutage(on)
	b.p.Down.SetOutage(on)
}

func repeated(in afterimage.Input[Controls]) bool  { return in.Guessed && in.Value.X != 0 }
func stopped(in afterimage.Input[Controls]) bool   { return in.Value.X == 0 }
func withPress(in afterimage.Input[Controls]) bool { return in.Value.Fire }

func TestSilentPlayerStopsAndPlaysOnWhenItReturns(t *testing.T) {
	for name, silence := range map[string]func(*booth){
		"frozen":  func(b *booth) { b.p.Freeze(4 * second) },
		"cut off": func(b *booth) { b.outage(true) },
		"resumed": func(b *booth) { b.outage(true); b.p.Drop() },
		"paused":  func(b *booth) { b.SetPaused(true); b.p.Freeze(4 * second) },
	} {
		for tickRate, repeats := range map[int]int{2: 2, 20: 5, 60: 15} {
			t.Run(fmt.Sprint(name, tickRate), func(t *testing.T) {
				b := newBooth(t, tickRate, afterimage.InputConfig{}, afterimage.ClientConfig{})
				held := Controls{X: 1, Yaw: 2, Zoom: 3}
				b.hold(held)
				silence(b)
				b.run(4 * second)
				between(t, "repeats", len(b.where(repeated)), repeats, repeats+2)
				equal(t, "value", b.last().Value, Controls{Yaw: 2, Zoom: 3})
				equal(t, "guessed", b.last().Guessed, true)
				between(t, "age", b.last().Age, 3*second, 4*second)
				b.outage(false)
				b.run(6 * second)
				equal(t, "on return", b.last(), afterimage.Input[Controls]{Value: held, ViewTime: b.last().ViewTime, Rewind: b.last().Rewind})
			})
		}
	}
}

func TestRepeatForSetsHowLongAnInputRepeats(t *testing.T) {
	for repeat, want := range map[time.Duration]int{ms: 1, second: 20} {
		b := newBooth(t, 20, afterimage.InputConfig{RepeatFor: repeat}, afterimage.ClientConfig{})
		b.hold(Controls{X: 1})
		b.p.Freeze(time.Hour)
		b.run(3 * second)
		equal(t, "repeats", len(b.where(repeated)), want)
	}
}

func TestSlowOrLatePlayerIsNotStoppedUntilItIsSilent(t *testing.T) {
	for _, c := range []struct {
		tickRate, inputRate, frameRate int
		delay                          time.Duration
	}{
		{60, 1, 60, 0}, {60, 2, 60, 0}, {128, 1, 60, 0}, {20, 1, 4, 0},
		{60, 0, 4, 0}, {20, 0, 4, 0}, {60, 0, 10, 0}, {60, 0, 60, 2 * second},
	} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			b := newBooth(t, c.tickRate, afterimage.InputConfig{}, afterimage.ClientConfig{InputRate: c.inputRate})
			b.p.SetFrameRate(c.frameRate)
			b.hold(Controls{X: 1})
			packets := 0
			b.p.Up.Intercept(func([]byte) (time.Duration, bool) { packets++; return 0, packets%7 == 0 })
			b.p.Up.SetExtraDelay(c.delay, 4*second)
			b.run(20 * second)
			equal(t, "ticks stopped", len(b.where(stopped)), 0)
			b.p.Freeze(time.Hour)
			b.run(3*second + c.delay)
			equal(t, "stopped in the end", stopped(b.last()), true)
		})
	}
}

func TestPressOnTimeHasNoAge(t *testing.T) {
	for _, config := range []afterimage.ClientConfig{{}, {Delay: second}, {Present: true}, {InputRate: 2}} {
		b := newBooth(t, 60, afterimage.InputConfig{MaxPressAge: 100 * ms}, config)
		b.hold(Controls{})
		for range 20 {
			b.Set(Controls{Fire: true})
			b.run(110 * ms)
		}
		b.run(2 * second)
		equal(t, "presses", len(b.ranAt), 20)
		for _, in := range b.where(withPress) {
			equal(t, "age", in.Age, 0)
		}
	}
}

func TestFreshPressDoesNotExpireInOrAfterAFault(t *testing.T) {
	for name, fault := range map[string]func(*booth){
		"server stall":  func(b *booth) { b.network.Stall(3 * second) },
		"slow server":   func(b *booth) { b.network.SetTickTime(50 * ms) },
		"deaf client":   func(b *booth) { b.p.Down.SetOutage(true) },
		"longer return": func(b *booth) { b.p.Down.SetExtraDelay(400*ms, 0) },
		"slow frames":   func(b *booth) { b.p.SetFrameRate(5) },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBooth(t, 60, afterimage.InputConfig{MaxPressAge: 500 * ms}, afterimage.ClientConfig{})
			b.hold(Controls{})
			fault(b)
			for range 12 {
				b.Set(Controls{Fire: true})
				b.run(500 * ms)
			}
			b.run(2 * second)
			equal(t, "presses", len(b.ranAt), 12)
		})
	}
}

// staleWays each hold up a press that has just been set, for 8 s.
var staleWays = map[string]func(*booth){
	"outage": func(b *booth) { b.outage(true); b.run(8 * second); b.outage(false) },
	"freeze": func(b *booth) { b.p.Freeze(8 * second); b.run(8 * second) },
}

func TestStalePressRunsOnceWithItsAge(t *testing.T) {
	for name, holdUp := range staleWays {
		for _, firstInput := range []bool{false, true} {
			t.Run(fmt.Sprint(name, firstInput), func(t *testing.T) {
				b := newBooth(t, 60, afterimage.InputConfig{}, afterimage.ClientConfig{})
				if !firstInput {
					b.Set(Controls{})
				}
				b.run(2 * second)
				pressedAt := b.network.Now()
				b.Set(Controls{Fire: true})
				holdUp(b)
				b.run(4 * second)
				equal(t, "presses", len(b.ranAt), 1)
				took := b.ranAt[0].Sub(pressedAt)
				between(t, "age", b.where(withPress)[0].Age, took-200*ms, took)
			})
		}
	}
}

func TestPressThatWaitedBehindOthersHasItsAge(t *testing.T) {
	b := newBooth(t, 20, afterimage.InputConfig{}, afterimage.ClientConfig{})
	b.hold(Controls{})
	b.outage(true)
	var pressedAt []time.Time
	for range 65 { // the last waits on the client
		pressedAt = append(pressedAt, b.network.Now())
		b.Set(Controls{Fire: true})
		b.run(100 * ms)
	}
	b.run(2 * second)
	b.outage(false)
	b.run(6 * second)
	equal(t, "presses", len(b.ranAt), len(pressedAt))
	for i, in := range b.where(withPress) {
		took := b.ranAt[i].Sub(pressedAt[i])
		between(t, fmt.Sprint("age of press ", i), in.Age, took-300*ms, took)
	}
}

func TestExpiredPressGivesWayToThePresentInput(t *testing.T) {
	for name, holdUp := range staleWays {
		t.Run(name, func(t *testing.T) {
			b := newBooth(t, 60, afterimage.InputConfig{MaxPressAge: second}, afterimage.ClientConfig{})
			b.hold(Controls{})
			b.Set(Controls{Fire: true})
			holdUp(b)
			b.run(2 * second)
			equal(t, "presses", len(b.ranAt), 0)
			b.Set(Controls{X: 1, Fire: true})
			b.run(200 * ms)
			equal(t, "fresh presses", len(b.ranAt), 1)
		})
	}
}

func TestExpiredPressesTakeNoTicksFromAFreshOne(t *testing.T) {
	b := newBooth(t, 20, afterimage.InputConfig{MaxPressAge: second}, afterimage.ClientConfig{})
	b.hold(Controls{})
	b.outage(true)
	for range 60 {
		b.Set(Controls{Fire: true})
		b.run(100 * ms)
	}
	b.run(2 * second)
	b.outage(false)
	b.Set(Controls{X: 1, Fire: true})
	b.run(250 * ms)
	equal(t, "presses", len(b.ranAt), 1)
	equal(t, "the fresh one", b.where(withPress)[0].Value.X, 1)
}

func TestPredictedSpawnOfAnExpiredPressVanishes(t *testing.T) {
	var pads afterimage.InputType[Pad]
	g := newGame[Shell](t, setup{
		profile: nettest.Clean, entity: afterimage.EntityConfig{Prediction: afterimage.PredictedByOwner},
		declare: func(s *afterimage.Schema) {
			pads = afterimage.Inputs[Pad](s, afterimage.InputConfig{MaxPressAge: 500 * ms})
		},
	})
	p := g.join()
	gun := g.SpawnFor(p.Peer(), Shell{Age: 1})
	fire := func(s *afterimage.Step, e afterimage.Entity, shell *Shell, pad Pad) {
		if pad.Fire && shell.Age == 1 {
			g.kind.In(s).Spawn(e, Shell{})
		}
	}
	g.network.Step = func(s *afterimage.Step) { fire(s, gun, g.edit(gun), pads.In(s).For(gun).Value) }
	outbox := pads.Outbox(p.Client)
	afterimage.Predict(p.View, outbox, fire)
	outbox.Set(Pad{})
	g.run(2 * second)
	p.Up.SetOutage(true)
	outbox.Set(Pad{Fire: true})
	g.run(second)
	equal(t, "shown while it waits", p.Len(), 2)
	p.Up.SetOutage(false)
	g.run(second)
	equal(t, "shown once it has expired", p.Len(), 1)
	equal(t, "on the server", g.Len(), 1)
}

func TestMisplacedKeepAndBadInputConfigsAreRefused(t *testing.T) {
	type kept struct {
		Zoom uint8 `net:"keep"`
	}
	type keptPress struct {
		Fire bool `net:"press,keep"`
	}
	type coveredPress struct {
		Pad Pad `net:"keep"`
	}
	for _, c := range []struct {
		declare func(*afterimage.Schema)
		want    string
	}{
		{func(s *afterimage.Schema) { afterimage.Entities[kept](s) }, "Zoom: only an input"},
		{func(s *afterimage.Schema) { afterimage.Messages[kept](s) }, "Zoom: only an input"},
		{func(s *afterimage.Schema) { afterimage.Inputs[keptPress](s) }, "Fire: a press lasts one tick"},
		{func(s *afterimage.Schema) { afterimage.Inputs[coveredPress](s) }, "Pad.Fire: a press lasts one tick"},
		{func(s *afterimage.Schema) { afterimage.Inputs[Pad](s, afterimage.InputConfig{RepeatFor: -1}) }, "Pad: a duration"},
		{func(s *afterimage.Schema) { afterimage.Inputs[Pad](s, afterimage.InputConfig{MaxPressAge: 2}) }, "a unit"},
	} {
		schema := afterimage.NewSchema("tags", 20)
		c.declare(schema)
		_, err := afterimage.NewServer(schema, afterimage.ServerConfig{})
		mentions(t, err, c.want)
	}
}
