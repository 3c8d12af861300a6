//go:build unix

package cluster_test

import (
	"cmp"
	"flag"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/afterimage/afterimage/internal/tools/procs"
)

var (
	faultTime = flag.Duration("fault-time", 2*time.Minute, "how long the fault test runs, if it has drawn every fault by then")
	faultSeed = flag.Uint64("fault-seed", 1, "what the fault test draws its faults from")
	onlyFault = flag.String("fault", "", "the one fault to draw")
)

const (
	marketLease      = 3 * time.Second
	marketCheckpoint = 2 * time.Second
	worldStream      = "afterimage-default-world"
)

// A fault returns once it is over. One that is no failure of a game server may undo nothing.
type fault struct {
	name      string
	isFailure bool
	inject    func(*faultRun)
}

var faults = []fault{
	{"a server is killed", true, func(f *faultRun) { f.replace(f.anyServer(), (*procs.Process).Kill) }},
	{"a server is paused", true, func(f *faultRun) {
		s := f.anyServer()
		s.Pause()
		f.play(f.upTo(2 * marketLease))
		s.Continue()
	}},
	{"a server is cut off", true, func(f *faultRun) {
		s := f.anyServer()
		for _, g := range s.gates {
			g.shut.Store(true)
			defer g.open()
		}
		f.play(marketLease + f.upTo(marketLease))
	}},
	{"a server is replaced as planned", false, func(f *faultRun) { f.replace(f.anyServer(), f.quit) }},
	{"a wall clock steps", false, func(f *faultRun) {
		f.anyServer().Tell(fmt.Sprint("clock ", int64(f.upTo(2*time.Hour)-90*time.Minute)))
		f.wrongBy = f.upTo(2*time.Hour) - 90*time.Minute
		f.replace(f.anyServer(), f.quit)
	}},
	{"the leader is killed", false, func(f *faultRun) {
		leader := f.nats.leader(worldStream)
		f.nats.nodes[leader].Kill()
		f.awaitCrossing()
		within(f.t, "the pause", f.longestPause, 250*time.Millisecond)
		f.nats.start(leader)
	}},
	{"a node is paused", true, func(f *faultRun) {
		node := f.nats.nodes[f.random.IntN(3)]
		node.Pause()
		f.play(f.upTo(2 * marketLease))
		node.Continue()
	}},
	{"a node is cut off", true, func(f *faultRun) {
		defer f.nats.isolate(f.random.IntN(3))()
		f.awaitCrossing()
	}},
	{"NATS loses its newest writes", false, func(f *faultRun) {
		synced := f.nats.snapshot()
		f.play(f.upTo(3 * time.Second))
		f.nats.powerCut(synced)
	}},
	{"NATS loses everything, and a server starts", false, func(f *faultRun) {
		f.nats.powerCut([3]string{f.t.TempDir(), f.t.TempDir(), f.t.TempDir()})
		added := f.startServer()
		f.awaitCrossing()
		f.quit(added.Process)
		f.servers = f.servers[:len(f.servers)-1]
	}},
}

// The books must balance after every round, as docs/world.md promises. What may be lost depends on whether a region was
// restored to an earlier tick, which a slow machine can bring about in any round. So only -timed demands that it is not.
func TestAWorldKeepsItsPromiseUnderRandomFaults(t *testing.T) {
	skipIfShort(t)
	f := newFaultRun(t)
	var deck []fault
	for began, drawn := time.Now(), 0; time.Since(began) < *faultTime || drawn < len(faults) && *onlyFault == ""; drawn++ {
		if len(deck) == 0 {
			deck = slices.DeleteFunc(slices.Clone(faults), func(other fault) bool { return !strings.Contains(other.name, *onlyFault) })
			f.random.Shuffle(len(deck), reflect.Swapper(deck))
		}
		f.playRound(deck[0])
		deck = deck[1:]
	}
	t.Logf("%d rounds, of which %d restored no region; %d messages and %d calls were checked in those; at most %v was undone",
		f.round/2, f.exactRounds, f.messages, f.calls, f.mostUndone)
	if f.exactRounds == 0 || f.calls == 0 {
		t.Error("no round has checked the messages")
	}
}

func (f *faultRun) playRound(drawn fault) {
	began := time.Now()
	f.t.Log("next:", drawn.name)
	f.undone, f.longestPause, f.restored = 0, 0, false
	f.setRound(f.round + 1)
	f.play(time.Second/2 + f.upTo(time.Second))
	drawn.inject(f)
	f.awaitCrossing()
	f.nats.leader(worldStream)
	f.setRound(f.round + 1)

	var books ledgers
	f.await(func() error {
		books = f.census()
		return cmp.Or(books.balance(), f.checkMessages(books))
	})
	interruptions := 0
	for _, p := range f.players {
		if interruptions += p.interruptions; p.interruptions == 0 && !f.restored {
			f.calls += books.sent()
		}
	}
	if !f.restored {
		f.exactRounds, f.messages = f.exactRounds+1, f.messages+books.sent()
	}
	f.t.Logf("round %d: %s; %v undone, %d interruptions, a pause of %v, in %v",
		f.round/2, drawn.name, f.undone, interruptions, f.longestPause, time.Since(began).Round(time.Second))

	if f.mostUndone = max(f.mostUndone, f.undone); *timed && f.undone > marketCheckpoint+marketLease {
		f.t.Errorf("more was undone than a checkpoint's interval and a lease")
	}
	if *timed && !drawn.isFailure && (f.restored || interruptions > 0) {
		f.t.Errorf("that is no failure")
	}
}

// checkMessages holds only a round in which no region was restored to the promise.
func (f *faultRun) checkMessages(books ledgers) error {
	if f.restored {
		return nil
	}
	for number, from := range books.traders {
		if to := books.traders[(number+1)%traderCount]; to.got != from.sent || to.disorder > 0 || from.round != f.round-1 {
			return fmt.Errorf("trader %d has sent %d messages, and its neighbour is %+v", number, from.sent, to)
		}
		for _, p := range f.players {
			if heard := p.heard[number]; p.interruptions == 0 && (heard.got != from.sent || heard.disorder > 0) {
				return fmt.Errorf("trader %d has called %d times, and a player has heard %+v", number, from.sent, heard)
			}
		}
	}
	return nil
}

// ledgers are what the regions kept in one tick.
type ledgers struct {
	regions int
	traders [traderCount]trader
	kept    [traderCount]int
}

func (l *ledgers) sent() (total int) {
	for _, t := range l.traders {
		total += t.sent
	}
	return total
}

func (l *ledgers) balance() error {
	coins := 0
	for _, t := range l.traders {
		coins += t.coins
	}
	if l.regions != strips || slices.Min(l.kept[:]) != 1 || slices.Max(l.kept[:]) != 1 || coins != traderCount*startingCoins {
		return fmt.Errorf("%d regions keep the traders %v times, with %d coins", l.regions, l.kept, coins)
	}
	return nil
}
