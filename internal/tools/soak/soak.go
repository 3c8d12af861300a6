// Package soak looks for faults that only a rare mix of features and network conditions shows. It draws a whole game
// from a seed, plays it over a faulty network in virtual time, and checks the guarantees against a plain model.
// Package feel plays a second game from the same seed, for the ninth.
//
// A seed always gives the same game, so the order of random draws must not change. Start at Run.
//
// # What a seed covers
//
// A seed draws a schema, the types' and the server's settings, one to five players, their actions and the network's
// faults. It plays 100 ticks, or in one seed of 40, 800. Then faults and changes stop, and it plays on until all is
// quiet. Counters may start just short of their wraps, half of the clients have another version of the schema, and a
// second server loads a save from halfway. It has about a dozen entities, one worker and no sockets.
//
// The model is a copy of each entity's value in each tick, with the rules of docs/visibility.md written anew. For
// containment and secrecy, the seed is played again without its hidden entities and its damaged clients, and honest
// players must get the same bytes.
package soak

import (
	"fmt"
	"math"
	"runtime/debug"

	"github.com/afterimage/afterimage/internal/tools/soak/feel"
)

// A Guarantee is one of the nine.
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
	Smoothness  Guarantee = "smoothness"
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

// Stats count what was played and checked.
type Stats struct{ Ticks, Packets, Samples, Spawns, Messages, Presses, Resumes, Recoveries, Versions int64 }

func (s Stats) String() string {
	return fmt.Sprintf("%d ticks, %d packets, %d samples, %d spawns, %d messages, %d presses, %d resumes, %d recoveries, "+
		"%d clients of other versions",
		s.Ticks, s.Packets, s.Samples, s.Spawns, s.Messages, s.Presses, s.Resumes, s.Recoveries, s.Versions)
}

// Run plays one seed and adds it to stats. The error is a *Failure.
func Run(seed uint64, stats *Stats) (err error) {
	g := newGame(seed, stats)
	defer func() {
		if r := recover(); r != nil {
			failure, ok := r.(*Failure)
			if !ok {
				failure = g.failure(Containment, "panic: %v\n%s", r, debug.Stack())
			}
			err = failure
		}
	}()
	g.adversary = &adversary{game: g, rng: newRNG(seed, math.MaxUint64)}
	g.playWithFaults()
	g.compareWithoutAdversary()
	g.converge()
	g.checkSave()
	faults, failure := feel.Run(seed)
	stats.Recoveries += int64(faults)
	if failure != nil {
		return &Failure{seed, failure.Tick, Smoothness, failure.Detail}
	}
	return nil
}

// compareWithoutAdversary plays the seed again without it. Honest players must be sent the same bytes.
func (g *game) compareWithoutAdversary() {
	rerun := newGame(g.seed, new(Stats))
	rerun.playWithFaults()
	for i, sum := range g.checksums {
		if sum != rerun.checksums[i] {
			g.fail(Secrecy+" or "+Containment, "hidden state or a fuzzer changed what players were sent in tick %d", i+1)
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
