// Package soak draws a whole game from a seed, plays it over a faulty network in virtual time, and checks the eight
// guarantees against a plain model of its own. docs/guarantees.md says what one seed covers.
package soak

import (
	"fmt"
	"runtime/debug"
)

// A Guarantee is one of the eight.
type Guarantee string

// The guarantees.
const (
	Truth       Guarantee = "truth"
	Convergence Guarantee = "convergence"
	Order       Guarantee = "order"
	Secrecy     Guarantee = "secrecy"
	Budget      Guarantee = "budget"
	Freshness   Guarantee = "freshness"
	Delivery    Guarantee = "delivery"
	Containment Guarantee = "containment"
)

// A Failure is the first breach in a seed's game.
type Failure struct {
	Seed      uint64
	Tick      int64 // since the start
	Guarantee Guarantee
	Detail    string
}

func (f *Failure) Error() string {
	return fmt.Sprintf("seed %d breaks %s in tick %d: %s\nreplay it with: afterimage soak --seed %[1]d",
		f.Seed, f.Guarantee, f.Tick, f.Detail)
}

// A Tally counts what was played and checked.
type Tally struct{ Ticks, Packets, Samples, Spawns, Messages, Presses, Resumes int64 }

func (t Tally) String() string {
	return fmt.Sprintf("%d ticks, %d packets, %d samples, %d spawns, %d messages, %d presses, %d resumes",
		t.Ticks, t.Packets, t.Samples, t.Spawns, t.Messages, t.Presses, t.Resumes)
}

// Run plays one seed and adds it to a tally. The error is a *Failure.
func Run(seed uint64, tally *Tally) (err error) {
	g := newGame(seed, tally)
	defer func() {
		if r := recover(); r != nil {
			failure, ok := r.(*Failure)
			if !ok {
				failure = g.failure(Containment, "panic: %v\n%s", r, debug.Stack())
			}
			err = failure
		}
	}()
	g.open()
	g.intruders = newIntruders(g)
	g.storm()
	g.compareWithTwin()
	g.calm()
	return nil
}

// compareWithTwin plays the storm again with no intruders, which must make no difference to any honest player.
func (g *game) compareWithTwin() {
	twin := newGame(g.seed, new(Tally))
	twin.open()
	twin.storm()
	for i, sum := range g.transcript {
		if sum != twin.transcript[i] {
			g.fail(Secrecy+" or "+Containment, "hidden state or a vandal changed what players were sent in tick %d", i+1)
		}
	}
}

func (g *game) failure(broken Guarantee, format string, args ...any) *Failure {
	return &Failure{g.seed, g.tick - g.firstTick, broken, fmt.Sprintf(format, args...)}
}

// fail ends the run, from however deep in a callback.
func (g *game) fail(broken Guarantee, format string, args ...any) {
	panic(g.failure(broken, format, args...))
}

func (g *game) must(broken Guarantee, err error) {
	if err != nil {
		g.fail(broken, "%v", err)
	}
}
