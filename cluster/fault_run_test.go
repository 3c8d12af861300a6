//go:build unix

package cluster_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/internal/tools/procs"
	"github.com/afterimage/afterimage/internal/unwrap"
)

// A faultRun is three game servers, NATS and two players, and what the servers have printed.
type faultRun struct {
	t       *testing.T
	random  *rand.Rand
	nats    *natsCluster
	servers []*marketServer
	players []*listener
	round   int
	wrongBy time.Duration // the next server's wall clock

	regions  [strips]regionLog
	censuses map[int64]*ledgers // by tick
	// These are of the round. A region that is restored may have nothing undone, if it had just taken a checkpoint.
	undone, longestPause time.Duration
	restored             bool

	exactRounds, messages, calls int
	mostUndone                   time.Duration
}

type marketServer struct {
	*procs.Process
	gates []*gate
	url   string
}

// A regionLog is the last step of a region.
type regionLog struct {
	epoch, tick int64
	at          time.Time
}

// A listener is a player. It crosses borders all the time, and counts what the traders call.
type listener struct {
	*afterimage.Client
	heard                    [traderCount]trader
	interruptions, crossings int
	room                     string
}

func newFaultRun(t *testing.T) *faultRun {
	f := &faultRun{t: t, random: rand.New(rand.NewPCG(*faultSeed, 0)), nats: newNATSCluster(t), censuses: map[int64]*ledgers{}}
	for range 3 {
		f.startServer()
	}
	for range 2 {
		f.await(func() error {
			client, err := connect.Dial(t.Context(), f.anyServer().url, market)
			if err == nil {
				f.players = append(f.players, &listener{Client: client})
				t.Cleanup(func() { client.Close() })
			}
			return err
		})
	}
	f.awaitCrossing()
	f.play(marketCheckpoint)
	return f
}

func (f *faultRun) upTo(d time.Duration) time.Duration {
	return time.Duration(f.random.Int64N(int64(d)))
}
func (f *faultRun) anyServer() *marketServer { return f.servers[f.random.IntN(len(f.servers))] }

func (f *faultRun) startServer() *marketServer {
	gates, urls := f.nats.gates()
	s := &marketServer{Process: procs.Start(f.t, "market", urls, marketLease.String(), f.wrongBy.String()), gates: gates}
	f.servers = append(f.servers, s)
	s.Tell(fmt.Sprint("round ", f.round))
	f.await(func() error {
		if s.url == "" {
			return errors.New("a server has not started")
		}
		return nil
	})
	return s
}

func (f *faultRun) replace(s *marketServer, stop func(*procs.Process)) {
	stop(s.Process)
	f.readLines()
	f.servers = slices.DeleteFunc(f.servers, func(other *marketServer) bool { return other == s })
	f.startServer()
}

func (f *faultRun) quit(p *procs.Process) {
	done := make(chan error, 1)
	go func() { done <- p.Quit() }()
	f.await(func() error {
		if len(done) == 0 {
			return errors.New("a server has not stopped")
		}
		return nil
	})
	check(f.t, <-done)
	f.readLines()
}

func (f *faultRun) setRound(round int) {
	f.round = round
	clear(f.censuses)
	for _, s := range f.servers {
		s.Tell(fmt.Sprint("round ", round))
	}
	for _, p := range f.players {
		if round%2 == 1 {
			p.interruptions = 0
		}
	}
}

// await plays until holds returns nil.
func (f *faultRun) await(holds func() error) {
	f.t.Helper()
	for began := time.Now(); ; time.Sleep(time.Second / 30) {
		f.readLines()
		for _, p := range f.players {
			check(f.t, p.update())
		}
		if err := holds(); err == nil {
			return
		} else if time.Since(began) > 90*time.Second {
			f.t.Fatalf("round %d: %v", (f.round+1)/2, err)
		}
	}
}

func (f *faultRun) play(d time.Duration) {
	until := time.Now().Add(d)
	f.await(func() error {
		if time.Now().Before(until) {
			return errors.New("the time is not up")
		}
		return nil
	})
}

// awaitCrossing waits until every player has crossed twice more, and every region has played.
func (f *faultRun) awaitCrossing() {
	f.t.Helper()
	f.play(time.Second / 2)
	for _, p := range f.players {
		p.crossings = 0
	}
	since := time.Now()
	f.await(func() error {
		if slices.ContainsFunc(f.players, func(p *listener) bool { return p.crossings < 2 }) ||
			slices.ContainsFunc(f.regions[:], func(r regionLog) bool { return r.at.Before(since) }) {
			return errors.New("a player does not cross, or a region does not play")
		}
		return nil
	})
}

func (p *listener) update() error {
	if err := p.Update(time.Now()); err != nil {
		return err
	}
	if p.Interrupted() {
		p.interruptions++
	}
	if room := unwrap.Client(p.Client).Replica().Region.Room; room != p.room {
		p.room, p.crossings = room, p.crossings+1
	}
	for c := range counts.Heard(p.Client) {
		if heard := &p.heard[c.Trader]; heard.begin(int(c.Round)) {
			if heard.got++; int(c.Number) != heard.got {
				heard.disorder++
			}
		}
	}
	return nil
}

type printedStep struct {
	regionLog
	region int
	before int64 // the tick of the step that the region's state follows from
}

func (f *faultRun) readLines() {
	var steps []printedStep
	for _, s := range f.servers {
		for _, line := range s.TakeLines() {
			switch kind, rest, _ := strings.Cut(line, " "); kind {
			case "url":
				s.url = rest
			case "census":
				f.readCensus(rest)
			case "tick":
				var step printedStep
				var nanos int64
				_, err := fmt.Sscan(rest, &step.region, &step.epoch, &step.tick, &step.before, &nanos)
				check(f.t, err)
				step.at = time.Unix(0, nanos)
				steps = append(steps, step)
			}
		}
	}
	slices.SortFunc(steps, func(a, b printedStep) int { return cmp.Or(cmp.Compare(a.tick, b.tick), cmp.Compare(a.epoch, b.epoch)) })
	for _, step := range steps {
		f.readStep(step)
	}
}

func (f *faultRun) readStep(step printedStep) {
	const tick = time.Second / 20
	last := &f.regions[step.region]
	if step.epoch < last.epoch && step.tick < last.tick {
		return // a server that was paused has only now printed it
	} else if step.epoch < last.epoch || step.tick <= last.tick {
		f.t.Fatalf("region %d has run tick %d in epoch %d, after tick %d in epoch %d", step.region, step.tick, step.epoch, last.tick, last.epoch)
	}
	if last.tick != 0 {
		f.undone = max(f.undone, time.Duration(last.tick-step.before)*tick)
		f.longestPause = max(f.longestPause, time.Duration(step.tick-last.tick-1)*tick)
		leaseRanOut := step.epoch > last.epoch && time.Duration(step.tick-last.tick)*tick > marketLease/2
		f.restored = f.restored || f.undone > 0 || leaseRanOut
	}
	*last = step.regionLog
}

func (f *faultRun) readCensus(line string) {
	fields := strings.SplitN(line, " ", 3)
	tick, _ := strconv.ParseInt(fields[1], 10, 64)
	if fields[0] != strconv.Itoa(f.round) {
		return
	}
	books := cmp.Or(f.censuses[tick], new(ledgers))
	f.censuses[tick] = books
	books.regions++
	for entry := range strings.SplitSeq(fields[2], ",") {
		var t trader
		if _, err := fmt.Sscan(entry, &t.Number, &t.coins, &t.round, &t.sent, &t.got, &t.disorder); err == nil {
			books.traders[t.Number] = t
			books.kept[t.Number]++
		}
	}
}

// census returns the latest that every region has taken part in.
func (f *faultRun) census() (latest ledgers) {
	for _, tick := range slices.Sorted(maps.Keys(f.censuses)) {
		if books := f.censuses[tick]; books.regions >= strips {
			latest = *books
		}
	}
	return latest
}
