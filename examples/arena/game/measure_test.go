//go:build !race

package game

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/nettest"
)

// These tests log the figures in docs/benchmarks.md.

// roam has a player run, crouch and stop, into walls and over pickups too.
func roam(g guest) {
	random, frame, in := rand.New(rand.NewPCG(1, 1)), 0, Command{}
	g.link.OnFrame = func() {
		if frame++; frame%120 == 1 {
			in = Command{Forward: int8(min(random.IntN(4), 1)), Yaw: 6 * random.Float32(), Crouch: random.IntN(4) == 0}
		}
		g.Steer(in)
	}
}

func TestMeasureCorrectionsAndGuesses(t *testing.T) {
	length := 100 * time.Second // within one round
	if testing.Short() {
		length /= 4
	}
	for _, c := range []struct {
		name        string
		profile     nettest.Profile
		mostGuessed float64
	}{{"clean", nettest.Clean, 0}, {"average", nettest.Average, 1}, {"bad", nettest.Bad, 3}} {
		r, ticks, guesses := onNetwork(t, c.profile), 0, 0
		g := r.join()
		r.beforeStep = func(step *afterimage.Step) {
			ticks, guesses = ticks+1, guesses+count(Commands.In(step).From(g.link.Peer()).Guessed)
		}
		roam(g)
		r.run(length)
		corrections := g.Client.Stats().Corrections
		t.Logf("%s: %.2f%% of %d inputs guessed, %d corrections", c.name, percent(guesses, ticks), ticks, corrections)
		between(t, c.name+": percent guessed", percent(guesses, ticks), 0, c.mostGuessed)
		between(t, c.name+": corrections", corrections, 0, int64(guesses))
	}
}

func TestMeasureChatAcrossReconnects(t *testing.T) {
	const total, burst = 100_000, 25
	r := onNetwork(t, nettest.Awful)
	g, sent, heard, start := r.join(), 0, 0, r.network.Now()
	g.link.OnFrame = func() {
		for range min(burst, total-sent) {
			check(t, g.Say(strconv.Itoa(sent)))
			sent++
		}
		for line := range Chat.Heard(g.Client) {
			if line.Text != strconv.Itoa(heard) {
				t.Fatalf("line %d reads %q", heard, line.Text)
			}
			heard++
		}
	}
	for drops := 0; heard < total && r.network.Now().Sub(start) < 20*time.Minute; r.run(time.Second) {
		if drops < 3 && heard > (drops+1)*total/5 {
			g.link.Drop()
			r.run(time.Second)
			between(t, "away", strconv.FormatBool(g.link.Peer().Stats().Away), "true", "true")
			r.run(3 * time.Second)
			drops++
		}
	}
	t.Logf("%d lines went up and came back in %v", heard, r.network.Now().Sub(start))
	r.run(10 * time.Second)
	between(t, "lines heard", heard, total, total)
}
