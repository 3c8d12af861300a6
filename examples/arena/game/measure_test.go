//go:build !race

package game_test

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/examples/arena/game"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
)

// These tests log the figures in docs/prediction.md.

const framesPerSecond = 60

var profiles = map[string]nettest.Profile{"clean": nettest.Clean, "average": nettest.Average, "bad": nettest.Bad}

// roam has a player run, creep and coast to a stop, into walls too.
func roam(g guest) {
	random, frame, stick := rand.New(rand.NewPCG(1, 1)), 0, game.Stick{}
	g.link.OnFrame = func() {
		frame++
		if frame%(2*framesPerSecond) == 1 {
			sin, cos := math.Sincos(2 * math.Pi * random.Float64())
			stick.Move = geom.Vec2{X: float32(cos), Y: float32(sin)}.Scale([]float32{1, 1, 0.02, 0}[random.IntN(4)])
		}
		g.Steer(stick)
	}
}

func TestMeasureCorrectionsAndGuesses(t *testing.T) {
	for name, mostGuessed := range map[string]float64{"clean": 0, "average": 1, "bad": 3} {
		m, ticks, guesses := newMatch(t, profiles[name], 1), 0, 0
		g := m.join(afterimage.ClientConfig{})
		m.afterStep = func(step *afterimage.Step) {
			ticks++
			if game.Sticks.In(step).From(g.link.Peer()).Guessed {
				guesses++
			}
		}
		roam(g)
		m.run(5 * time.Minute)
		guessed, corrections := 100*float64(guesses)/float64(ticks), g.Client.Stats().Corrections
		t.Logf("%s: %.2f%% of %d inputs guessed, %d corrections", name, guessed, ticks, corrections)
		between(t, name+": percent guessed", guessed, 0, mostGuessed)
		between(t, name+": corrections", corrections, 0, int64(guesses))
	}
}

// hitRate fires at the drawn centre of a target 15 m away, and returns the percentage of trigger pulls that hurt it.
// The target crosses the line of fire at 5 m/s, and reverses every 0.5 to 1 s.
func hitRate(m *match, config afterimage.ClientConfig, shots int) float64 {
	target := m.fighters.Spawn(game.Fighter{Name: "target", Health: game.FullHealth})
	random := rand.New(rand.NewPCG(2, 2))
	speed, reverseAt, hits := float32(5), int64(0), 0
	m.afterStep = func(step *afterimage.Step) {
		f, _ := m.fighters.Get(target)
		if step.Tick >= reverseAt {
			// Heading back to the middle, it runs for longer, so that it stays in the open.
			ticks := game.TickRate/2 + random.Int64N(game.TickRate/4+1)
			speed = -speed
			if speed*f.Pos.Y < -10 {
				ticks += game.TickRate / 4
			}
			reverseAt = step.Tick + ticks
		}
		hits += int(game.FullHealth-f.Health) / game.GunDamage
		f.Pos.Y, f.Health = f.Pos.Y+speed*step.Dt, game.FullHealth
	}
	g, frame, fired := m.join(config), 0, 0
	g.link.OnFrame = func() {
		var stick game.Stick
		for _, f := range game.Fighters.View(g.Client).All() {
			if f.Name == "target" {
				stick.Aim = f.Pos
			}
		}
		frame++
		if frame%17 == 0 && fired < shots {
			stick.Fire, fired = true, fired+1
		}
		g.Steer(stick)
	}
	for fired < shots {
		m.run(time.Second)
	}
	m.run(2 * time.Second)
	return 100 * float64(hits) / float64(shots)
}

func TestMeasureHitRates(t *testing.T) {
	for name, least := range map[string]float64{"average": 99.9, "bad": 98} {
		rewound := hitRate(newMatch(t, profiles[name], 1), afterimage.ClientConfig{}, 3000)
		m := newMatch(t, profiles[name], 1)
		m.NoRewind = true
		plain := hitRate(m, afterimage.ClientConfig{}, 3000)
		t.Logf("%s: of 3,000 shots, %.2f%% hit with rewinding and %.2f%% without", name, rewound, plain)
		between(t, name+": with rewinding", rewound, least, 100)
		between(t, name+": without", plain, 0, 50)
	}
}

func TestMeasureOldViewTimes(t *testing.T) {
	oldest := func(config afterimage.ClientConfig) (age time.Duration) {
		m := newMatch(t, nettest.Average, 1)
		g := m.join(config)
		m.afterStep = func(step *afterimage.Step) {
			ticks := float64(step.Tick) - game.Sticks.In(step).From(g.link.Peer()).ViewTime
			age = max(age, time.Duration(ticks*1000/game.TickRate)*time.Millisecond)
		}
		m.run(time.Minute)
		return age
	}
	stale := afterimage.ClientConfig{Delay: 900 * time.Millisecond}
	honest, granted := oldest(afterimage.ClientConfig{}), oldest(stale)
	hits := hitRate(newMatch(t, nettest.Average, 1), stale, 300)
	t.Logf("oldest view: %v if honest, %v when a second is claimed, which hits %.1f%%", honest, granted, hits)
	// The slack, and the two frames that a lossier link would have added to the render delay.
	between(t, "gain", granted-honest, 0, 100*time.Millisecond+2*time.Second/game.TickRate)
	between(t, "hits", hits, 0, 30)
}

func TestMeasureChatAcrossReconnects(t *testing.T) {
	const total, burst = 100_000, 25
	m := newMatch(t, nettest.Awful, 1)
	g, sent, heard, start := m.join(afterimage.ClientConfig{}), 0, 0, m.network.Now()
	g.link.OnFrame = func() {
		for range min(burst, total-sent) {
			check(t, g.Say(strconv.Itoa(sent)))
			sent++
		}
		for line := range game.Chat.Heard(g.Client) {
			if line.Text != strconv.Itoa(heard) {
				t.Fatalf("line %d reads %q", heard, line.Text)
			}
			heard++
		}
	}
	for drops := 0; heard < total && m.network.Now().Sub(start) < 20*time.Minute; m.run(time.Second) {
		if drops < 3 && heard > (drops+1)*total/5 {
			g.link.Drop()
			m.run(time.Second)
			between(t, "away", strconv.FormatBool(g.link.Peer().Stats().Away), "true", "true")
			m.run(3 * time.Second)
			drops++
		}
	}
	t.Logf("%d lines went up and came back in %v", heard, m.network.Now().Sub(start))
	m.run(10 * time.Second)
	between(t, "lines heard", heard, total, total)
}

// collide drives two cars at each other, a little off centre, and sums the corrections on the first driver's screen.
// The other driver may brake just before they meet, which cannot be foreseen.
func collide(t *testing.T, ownCarOnly, brakes bool, seed uint64) (corrections int64, distance float64) {
	m := newMatch(t, nettest.Average, seed)
	a, b := m.join(afterimage.ClientConfig{}), m.join(afterimage.ClientConfig{})
	a.OwnCarOnly, b.OwnCarOnly = ownCarOnly, ownCarOnly
	check(t, game.Rides.Tell(a.Client, game.Ride{InCar: true}))
	check(t, game.Rides.Tell(b.Client, game.Ride{InCar: true}))
	m.run(time.Second)
	var cars []*game.Car
	for e, car := range game.Cars.Table(m.Server).All() {
		car.Pos = (geom.Vec2{X: 10, Y: 0.5})
		if m.Server.Owner(e) == a.link.Peer() {
			car.Pos = geom.Vec2{X: -10}
		}
		cars = append(cars, car)
	}
	m.run(time.Second)
	a.Steer(game.Stick{Move: geom.Vec2{X: 1}})
	b.Steer(game.Stick{Move: geom.Vec2{X: -1}})
	m.run(time.Second)
	before := a.Client.Stats()
	m.run(300 * time.Millisecond)
	if brakes {
		b.Steer(game.Stick{Move: geom.Vec2{X: 1}})
	}
	m.run(1200 * time.Millisecond)
	between(t, "how far they were knocked apart", math.Abs(float64(cars[0].Pos.Y-cars[1].Pos.Y)), 2, 20)
	after := a.Client.Stats()
	return after.Corrections - before.Corrections, after.CorrectedDistance - before.CorrectedDistance
}

func TestMeasureCarCollisions(t *testing.T) {
	const runs = 20
	for _, brakes := range []bool{false, true} {
		metres := map[bool]float64{}
		for _, ownCarOnly := range []bool{true, false} {
			var count float64
			for seed := range uint64(runs) {
				corrections, distance := collide(t, ownCarOnly, brakes, seed)
				count, metres[ownCarOnly] = count+float64(corrections)/runs, metres[ownCarOnly]+distance/runs
			}
			t.Logf("braking %v, own car only %v: %.1f corrections, %.2f m",
				brakes, ownCarOnly, count, metres[ownCarOnly])
		}
		between(t, "metres with one car predicted", metres[true], 0.5, 20)
		between(t, "metres with both", metres[false], 0, metres[true]*3/4)
	}
}
