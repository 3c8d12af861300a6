// Package feel is the soak's check of the picture and the controls. The soak's other game moves at random over hopeless
// links, where no picture is smooth. This one has steady motions and a sound link, and meets one fault at a time.
//
// Start reading at Run. docs/guarantees.md has the bounds.
package feel

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/afterimage/afterimage/nettest"
)

const (
	ms       = time.Millisecond
	episodes = 3
	// calmTime is how long play is checked after each recovery.
	calmTime = time.Second
	// rounding is the error that a picture may always have: three steps of a position, since extrapolation adds to it.
	rounding = 0.03
)

// A Failure is the first breach of a bound.
type Failure struct {
	Tick   int64
	Detail string
}

// Run plays one seed's faults, and returns their number and any Failure.
func Run(seed uint64) (faults int, failure *Failure) {
	g := &game{random: rand.New(rand.NewPCG(seed, 9))}
	g.start()
	g.expectCalm("joining", 2*time.Second)
	for ; faults < episodes && g.failure == nil; faults++ {
		pick(g, g.stall, g.overrun, g.changeRoute, g.bunch, g.slowFrames, g.losePacket, g.silence, g.changeHands)()
	}
	g.run(2 * time.Second) // for the last frames to be judged
	for _, w := range g.watches {
		if err := w.Check(w.limits); err != nil {
			g.fail("%s: %v", w.what, err)
		}
	}
	return faults, g.failure
}

func pick[V any](g *game, values ...V) V { return values[g.random.IntN(len(values))] }

func (g *game) between(low, high time.Duration) time.Duration {
	return low + time.Duration(g.random.Int64N(int64(high-low))).Truncate(ms)
}

func (g *game) fail(format string, args ...any) {
	g.failure = cmp.Or(g.failure, &Failure{g.tick, fmt.Sprintf(format, args...)})
}

func (g *game) must(err error) {
	if err != nil {
		panic(err)
	}
}

func (g *game) run(d time.Duration) { g.must(g.network.Run(d)) }

// A watch is a stretch of one player's picture, and its bounds.
type watch struct {
	*nettest.Watcher
	what   string
	limits nettest.Smoothness
}

// watch holds the pictures of some bodies to bounds, beyond rounding, while play runs.
func (g *game) watch(what string, limits nettest.Smoothness, bodies []entity, play func()) {
	limits.Overshoot += rounding
	limits.Backward += rounding
	limits.Leap += rounding
	first := len(g.watches)
	for _, p := range g.players {
		g.watches = append(g.watches, watch{p.Watch(bodies...), what, limits})
	}
	play()
	for _, w := range g.watches[first:][:len(g.players)] {
		w.Stop()
	}
}

// expectCalm lets the time to recover from a fault pass. Then the picture must be true and prompt, and the inputs fresh.
func (g *game) expectCalm(fault string, recovery time.Duration) {
	recovery += max(g.longestTrip()-200*ms, 0) // each end must first hear of it
	what := fmt.Sprintf("%v after %s", recovery, fault)
	g.run(recovery)
	for _, p := range g.players {
		p.guessed, p.oldestInput, p.longestDelay = 0, 0, 0
	}
	slack := g.tolerance + g.travel()/4 // the clock is still settling
	g.watch(what, nettest.Smoothness{Overshoot: slack, Backward: slack}, nil, func() { g.run(calmTime) })
	for _, p := range g.players {
		tick := max(g.tickTime, g.interval)
		spare := 100*ms + 2*tick + 2*p.frameTime + p.bunching(g.network.Now())
		if p.guessed > 0 {
			g.fail("%s, %d inputs were guessed", what, p.guessed)
		}
		if most := p.up + (p.up+p.down)/4 + spare + p.bunching(g.network.Now())/2; p.oldestInput > most {
			g.fail("%s, an input was %v old, over the limit of %v", what, p.oldestInput, most)
		}
		if most := p.down + spare + tick; p.longestDelay > most {
			g.fail("%s, the picture was %v old, over the limit of %v", what, p.longestDelay, most)
		}
	}
}
