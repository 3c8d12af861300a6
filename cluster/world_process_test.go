//go:build unix

package cluster_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage/internal/tools/procs"
)

func TestTenThousandCrossingsLoseAndDuplicateNothingThoughNATSRestarts(t *testing.T) {
	const count = 600
	w := newTestWorld(t, 3, 20*time.Second, count)
	w.tell("hop")
	w.until("half have crossed", func() bool { return len(w.hops()) >= 5000 })
	if err := w.nats.Restart(); err != nil {
		t.Fatal(err)
	}
	before := len(w.hops())
	w.until("all have crossed", func() bool { return len(w.hops()) >= before+5000 })

	counted := w.census(count)
	hops, total := w.hops(), 0
	for _, n := range counted {
		total += n
	}
	distinct := len(slices.Compact(slices.Sorted(slices.Values(hops))))
	if distinct != len(hops) || total != len(hops) {
		t.Errorf("%d arrivals were printed, %d of them distinct, and the hoppers count %d", len(hops), distinct, total)
	}
	t.Log(total, "crossings")
}

func TestAPlayerRunsThroughThreeServersWithNoRespawn(t *testing.T) {
	w := newTestWorld(t, 3, 20*time.Second, 0)
	p := w.join(w.servers[0])
	p.until("the round trip is known", func() bool { return p.Stats().RoundTrip >= 90*time.Millisecond })
	p.longestStall = 0
	clear(p.movedAt)
	for _, region := range []int{2, 0} {
		p.runTo(region)
	}
	if p.spawns != 1 || *timed && (p.interruptions > 0 || len(p.movedAt) != strips) {
		t.Errorf("%d spawns and %d interruptions", p.spawns, p.interruptions)
	}
	t.Log(p.Stats().Corrections, "corrections")
	within(t, "the longest stall", p.longestStall, 250*time.Millisecond)
}

func TestPlayersAreBackAfterTheirServerIsKilled(t *testing.T) {
	const count = 90
	w := newTestWorld(t, 3, testLease(), count)
	victim := w.lastTick(0).server
	p := w.join(victim)
	w.tell("hop")
	since := time.Now()
	p.until("its place is stored", func() bool { return time.Since(since) > time.Second && len(w.hops()) > 500 })

	interruptions, killed := p.interruptions, time.Now()
	victim.Kill()
	w.servers = slices.DeleteFunc(w.servers, func(s *procs.Process) bool { return s == victim })
	p.until("it is told", func() bool { return p.interruptions > interruptions })
	within(t, "back after", time.Since(killed), 10*time.Second)
	p.runTo(1)
	if w.census(count); p.spawns != 1 {
		t.Errorf("its runner spawned %d times", p.spawns)
	}
}

func TestAServerThatWasPausedPastItsLeaseDoesNoHarm(t *testing.T) {
	const count = 90
	w := newTestWorld(t, 3, testLease(), count)
	before := w.lastTick(0)
	p := w.join(before.server)
	w.tell("hop")
	since := time.Now()
	p.until("its place is stored", func() bool { return time.Since(since) > time.Second && len(w.hops()) > 500 })

	interruptions, paused := p.interruptions, time.Now()
	before.server.Pause()
	p.until("it has moved", func() bool { return p.interruptions > interruptions })
	within(t, "back after", time.Since(paused), 10*time.Second)
	before.server.Continue()
	p.runTo(1)
	w.census(count)

	ticks, successor := w.ticks(0), int64(1<<62)
	for _, ran := range ticks {
		if ran.epoch > before.epoch {
			successor = min(successor, ran.tick)
		}
	}
	for _, ran := range ticks {
		if ran.epoch <= before.epoch && ran.tick >= successor {
			t.Fatalf("the paused server ran tick %d, and its successor began at %d", ran.tick, successor)
		}
	}
}

func TestRegionsPauseWhileNATSIsDownAndThenPlayOn(t *testing.T) {
	const count = 90
	w := newTestWorld(t, 3, testLease(), count)
	p := w.join(w.servers[0])
	w.tell("hop")
	p.until("hoppers hop", func() bool { return len(w.hops()) > 500 })
	epochs := func() (all string) {
		for region := range strips {
			all += fmt.Sprint(w.lastTick(region).epoch, " ")
		}
		return all
	}
	before := epochs()

	w.nats.Stop()
	p.until("it is paused", p.Paused)
	last, since := w.lastTick(0), time.Now()
	p.until("another lease has gone by", func() bool { return time.Since(since) > testLease() })
	if now := w.lastTick(0); now.tick != last.tick || !p.Paused() {
		t.Errorf("the region went from tick %d to %d with no lease", last.tick, now.tick)
	}
	if err := w.nats.Restart(); err != nil {
		t.Fatal(err)
	}
	p.until("it plays on", func() bool { return !p.Paused() })
	p.runTo(1)
	if w.census(count); *timed && (epochs() != before || p.interruptions > 0) {
		t.Errorf("the epochs went from %s to %s, with %d interruptions", before, epochs(), p.interruptions)
	}
}

func TestAServerThatStopsLeavesItsRegionsWithNothingUndone(t *testing.T) {
	const count = 90
	w := newTestWorld(t, 2, 20*time.Second, count)
	leaver := w.lastTick(0).server
	p := w.join(leaver)
	w.tell("hop")
	p.until("hoppers hop", func() bool { return len(w.hops()) > 500 })

	stopped, before := time.Now(), w.lastTick(0)
	p.longestStall = 0
	quit := make(chan error, 1)
	go func() { quit <- leaver.Quit() }()
	p.until("the server has stopped", func() bool { return len(quit) > 0 && w.lastTick(0).epoch > before.epoch })
	within(t, "stopped after", time.Since(stopped), 3*time.Second)
	within(t, "the longest stall", p.longestStall, time.Second)
	p.runTo(1)
	if err := <-quit; err != nil || p.spawns != 1 || *timed && p.interruptions > 0 {
		t.Errorf("%d spawns and %d interruptions; the server ended with %v", p.spawns, p.interruptions, err)
	}
	all := w.servers
	w.servers = slices.DeleteFunc(slices.Clone(all), func(s *procs.Process) bool { return s == leaver })
	total := 0
	for _, n := range w.census(count) {
		total += n
	}
	if w.servers = all; total != len(w.hops()) {
		t.Errorf("%d arrivals were printed, and the hoppers count %d", len(w.hops()), total)
	}
}
