package test

import (
	"bytes"
	"fmt"
	"log/slog"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/unwrap"
	"github.com/afterimage/afterimage/nettest"
)

// A square has two players in the middle of dots that all move, one at each whole distance up to the view's edge.
type square struct {
	*game[Dot]
	players []*player[Dot]
	dots    []afterimage.Entity // by distance
	ticks   int
	log     bytes.Buffer
}

const squareDots = 100

func newSquare(t *testing.T, s setup) *square {
	q := &square{}
	s.server.ViewRadius, s.server.Logger = squareDots+1, slog.New(slog.NewTextHandler(&q.log, nil))
	s.profile = nettest.Clean
	q.game = newGame[Dot](t, s)
	for i := range squareDots {
		q.dots = append(q.dots, q.Spawn(Dot{Pos: at(float32(i)), Tag: int32(i)}))
	}
	q.network.Step = func(s *afterimage.Step) {
		q.ticks++
		for _, d := range q.All() {
			d.Pos.Z = float32(s.Tick%40) * 0.05
		}
	}
	q.players = []*player[Dot]{q.join(), q.join()}
	q.run(second)
	return q
}

// setLoad has sending everything take a share of each tick.
func (q *square) setLoad(share float64) {
	q.network.SetUpdateTime(time.Duration(share * float64(second) / float64(q.TickRate()*len(q.players)*squareDots)))
}

// watch runs for a while, and returns the ticks a second and how often the level changed.
func (q *square) watch(d time.Duration) (rate float64, changes int) {
	start, first := q.network.Now(), q.ticks
	for level := q.Stats().ShedLevel; q.network.Now().Sub(start) < d; {
		q.tick()
		if q.Stats().ShedLevel != level {
			level, changes = q.Stats().ShedLevel, changes+1
		}
	}
	return float64(q.ticks-first) / q.network.Now().Sub(start).Seconds(), changes
}

// longestGaps returns the most ticks between two updates of each dot, for the first player.
func (q *square) longestGaps(d time.Duration) (gaps [squareDots]int64) {
	p := q.players[0]
	var newest [squareDots]int64
	p.OnFrame = func() {
		for name, dot := range p.All() {
			_, tick, _ := p.Newest(name)
			if newest[dot.Tag] != 0 {
				gaps[dot.Tag] = max(gaps[dot.Tag], tick-newest[dot.Tag])
			}
			newest[dot.Tag] = tick
		}
	}
	q.run(d)
	p.OnFrame = nil
	return gaps
}

func (q *square) pin(level int) { unwrap.Server(q.Server).Overload().Pin(level) }

func TestOverloadedServerKeepsItsTickRateSteadilyAndRecovers(t *testing.T) {
	skipIfRacing(t)
	t.Parallel()
	for _, tickRate := range []int{20, 60} {
		for _, load := range []float64{1.1, 2, 3.5} {
			t.Run(fmt.Sprint(tickRate, " Hz at ", load), func(t *testing.T) {
				t.Parallel()
				q := newSquare(t, setup{tickRate: tickRate})
				q.setLoad(load)
				q.run(3 * second)
				rate, changes := q.watch(12 * second)
				between(t, "ticks a second", rate, 0.98*float64(tickRate), 1.03*float64(tickRate))
				between(t, "changes of level", changes, 0, 2)
				between(t, "level", q.Stats().ShedLevel, 1, 5)
				between(t, "load", q.Stats().Load, 0.1, 1)

				q.setLoad(0.5)
				q.until(2*second, "recovery", func() bool { return q.Stats().ShedLevel == 0 })
				_, changes = q.watch(2 * second)
				equal(t, "changes of level afterwards", changes, 0)
				between(t, "load afterwards", q.Stats().Load, 0.49, 0.51)
				equal(t, "lines logged", strings.Count(q.log.String(), "\n"), 2)
				q.settle()
			})
		}
	}
}

func TestServerShedsOnlyWhenThatHelps(t *testing.T) {
	t.Parallel()
	for name, disturb := range map[string]func(*square){
		"a high load that fits": func(q *square) { q.setLoad(0.97) },
		"a stall":               func(q *square) { q.network.Stall(3 * second) },
		"one slow tick": func(q *square) {
			q.setLoad(40)
			q.tick()
			q.setLoad(0.5)
		},
		"a loop that sleeps too long": func(q *square) {
			for range 60 {
				q.network.Stall(90 * ms)
				q.tick()
			}
		},
		"a slow step": func(q *square) {
			q.setLoad(0.1)
			q.network.SetTickTime(80 * ms)
		},
	} {
		t.Run(name, func(t *testing.T) {
			q := newSquare(t, setup{})
			q.setLoad(0.5)
			disturb(q)
			q.run(5 * second)
			equal(t, "the log", q.log.String(), "")
		})
	}
}

func TestSheddingIsLoggedAtMostOnceAMinute(t *testing.T) {
	t.Parallel()
	q := newSquare(t, setup{})
	for range 3 {
		q.setLoad(2)
		q.until(2*second, "the rise", func() bool { return q.Stats().ShedLevel > 0 })
		q.setLoad(0)
		q.until(2*second, "recovery", func() bool { return q.Stats().ShedLevel == 0 })
	}
	equal(t, "starts logged", strings.Count(q.log.String(), "overloaded"), 1)
	equal(t, "ends logged", strings.Count(q.log.String(), "full rate"), 1)
}

func TestSheddingSlowsFarAndUnimportantEntitiesFirst(t *testing.T) {
	skipIfRacing(t)
	t.Parallel()
	const near, owned, important, favoured, unimportant, far = 10, 90, 91, 92, 11, 93
	for _, tickRate := range []int{10, 20, 60} {
		for level := 1; level <= 5; level++ {
			q := newSquare(t, setup{tickRate: tickRate})
			q.SetOwner(q.dots[owned], q.players[0].Peer())
			q.SetPriority(q.dots[important], 2)
			q.SetPriority(q.dots[unimportant], 0.25)
			q.players[0].Peer().SetPriority(q.dots[favoured], 2)
			q.pin(level)
			gaps, stats := q.longestGaps(2*second), q.Stats()
			ticksIn := func(d time.Duration) int64 { return int64(math.Round(d.Seconds() * float64(tickRate))) }
			best, worst := ticksIn(stats.NearInterval), ticksIn(stats.FarInterval)
			what := fmt.Sprint(tickRate, " Hz, level ", level)
			equal(t, what+": gaps of what matters", [...]int64{gaps[near], gaps[owned], gaps[important], gaps[favoured]},
				[...]int64{best, best, best, best})
			equal(t, what+": gaps of the rest", [...]int64{gaps[unimportant], gaps[far]}, [...]int64{worst, worst})
			between(t, what+": the best gap", best, 1, ticksIn(200*ms))
			between(t, what+": the worst gap", worst, best+1, ticksIn(second))
			if level == 1 {
				equal(t, what+": the best gap", best, 1)
			}
			q.settle()
		}
	}
}

// A tier's turns go by slot, and most fall on frames that are not sent.
func TestSheddingAndTiersDoNotMultiply(t *testing.T) {
	t.Parallel()
	q := newSquare(t, setup{server: afterimage.ServerConfig{Tiers: []afterimage.Tier{{Beyond: 5, Interval: 300 * ms}}}})
	q.pin(3)
	q.run(second)
	for dot, gap := range q.longestGaps(3 * second) {
		between(t, fmt.Sprint("ticks between updates of dot ", dot), gap, 3, 6)
	}
}

func TestHeartbeatsComeThoughTheirFramesAreSkipped(t *testing.T) {
	t.Parallel()
	q := newSquare(t, setup{entity: afterimage.EntityConfig{Heartbeat: 600 * ms}})
	q.network.Step = nil
	q.pin(3)
	q.run(second)
	for dot, gap := range q.longestGaps(3 * second) {
		equal(t, fmt.Sprint("ticks between heartbeats of dot ", dot), gap, 12)
	}
}

func TestSkippedFramesTakeNothingFromABudget(t *testing.T) {
	t.Parallel()
	const budget = 2000
	g := newGame[Dot](t, setup{server: afterimage.ServerConfig{Budget: budget, Logger: slog.New(slog.DiscardHandler)}})
	stir(g, 400, 10)
	p := g.join()
	unwrap.Server(g.Server).Overload().Pin(3)
	g.run(second)
	between(t, "bytes in three seconds", g.bytesIn(p, 3*second), 3*budget*9/10, 3*budget+1150)
}

func TestMessagesSpawnsAndHidingWaitOnlyForTheNextPacket(t *testing.T) {
	t.Parallel()
	type Call struct{ Tick int64 }
	var calls afterimage.MessageType[Call]
	q := newSquare(t, setup{declare: func(s *afterimage.Schema) {
		calls = afterimage.Messages[Call](s, afterimage.MessageConfig{Delivery: afterimage.Unreliable})
	}})
	q.pin(3)
	p, heard := q.players[0], 0
	p.OnFrame = func() {
		for range calls.Heard(p.Client) {
			heard++
		}
	}
	for range 12 {
		check(t, calls.Send(q.Everyone(), Call{}))
		q.tick()
	}
	q.run(second)
	equal(t, "unreliable messages heard", heard, 12)

	// The way to the screen takes about 100 ms more.
	limit := q.Stats().NearInterval + 250*ms
	for _, e := range q.dots[80:86] {
		p.Peer().Hide(e)
		q.until(limit, "hiding", func() bool { return p.find(e) == nil })
		p.Peer().Show(e)
		q.until(2*limit, "showing", func() bool { return p.find(e) != nil })
	}
}

func TestPredictionNeedsNoCorrectionsWhileTheServerSheds(t *testing.T) {
	t.Parallel()
	y := newYard(t, setup{profile: nettest.Clean, server: afterimage.ServerConfig{Logger: slog.New(slog.DiscardHandler)}})
	p := y.enter(afterimage.ClientConfig{})
	unwrap.Server(y.Server).Overload().Pin(3)
	before := p.corrections()
	for i := range 20 {
		p.Set(Pad{X: int8(i%3 - 1)})
		y.run(230 * ms)
	}
	equal(t, "guessed inputs", y.count(guessed), 0)
	equal(t, "corrections", p.corrections()-before, 0)
}

func TestPacketsOweNothingButTheLevelToShedding(t *testing.T) {
	t.Parallel()
	for name, server := range meleeSettings {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if server.Budget == 0 { // one setting shows any race
				skipIfRacing(t)
			}
			m := melee{setup: setup{server: server, seed: 3}, players: 36, entities: 240, ticks: 200, sheds: true}
			m.server.Workers, m.server.Logger = 1, slog.New(slog.DiscardHandler)
			want := m.play(t)
			m.server.Workers, m.hidden = 3, true
			for i, got := range m.play(t) {
				samePackets(t, fmt.Sprint("player ", i), got, want[i])
			}
			for _, i := range []int{0, 3} {
				m.only = i + 1
				samePackets(t, fmt.Sprint("player ", i, " alone"), m.play(t)[i], want[i])
			}
		})
	}
}
