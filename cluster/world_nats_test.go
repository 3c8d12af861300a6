package cluster_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/unwrap"
)

func TestAWorldPlaysOnAndIsStoredAgainWhenNATSLosesItsData(t *testing.T) {
	w := newLocalWorld(t, longLease/4)
	first := w.serve(1, w.config)
	w.awaitSteps(5)
	w.loseAllData()
	w.serve(2, w.config)
	waitUntil(t, "a region has moved", func() bool { return w.regions[0].holder.Load()+w.regions[1].holder.Load() == 3 })
	first.stop()
	w.awaitSteps(5)
	if w.freshOpenings.Load() != 2 || !strings.Contains(w.log.String(), "NATS has lost") {
		t.Errorf("%d regions opened fresh, and the log is:\n%s", w.freshOpenings.Load(), &w.log)
	}
}

func TestAWorldThatIsStartedAfterALossGivesWayToTheOneThatStillRuns(t *testing.T) {
	w := newLocalWorld(t, 4*shortLease)
	g := w.newGate()
	w.cargo = 7
	elder := w.serve(1, w.behind(g))
	w.awaitSteps(5)
	g.shut.Store(true)
	w.loseAllData()
	w.cargo = 0
	w.serve(2, w.config)
	waitUntil(t, "a second world runs", func() bool { return w.freshOpenings.Load() == 4 })
	var younger int64
	waitUntil(t, "it has stepped", func() bool {
		younger = w.regions[1].epoch.Load()
		return w.regions[1].holder.Load() == 2 && w.regions[1].cargo.Load() == 0
	})
	g.open()
	waitUntil(t, "it has ended", func() bool { return strings.Contains(w.log.String(), "joins the old one") })
	waitUntil(t, "the elder has taken both back", func() bool {
		return strings.Count(w.log.String(), "which stores them again") >= 2 && w.regions[1].epoch.Load() > younger
	})
	elder.stop()
	waitUntil(t, "the second server runs the first world", func() bool {
		return w.regions[0].holder.Load()+w.regions[1].holder.Load() == 4 && w.regions[0].cargo.Load()+w.regions[1].cargo.Load() == 14
	})
}

func TestNoTickWaitsForANATSThatHasGoneSilent(t *testing.T) {
	w := newLocalWorld(t, time.Hour)
	g := w.newGate()
	// The client dials for longer than the test waits, and holds its lock meanwhile.
	w.serve(1, w.behind(g, nats.Timeout(2*time.Minute)))
	defer g.open()
	w.awaitSteps(5)
	g.shut.Store(true)
	g.hangUp()
	w.awaitSteps(40)
}

func TestACheckpointFinishesOnASlowLinkAndSaysThatItIsSlow(t *testing.T) {
	w := newLocalWorld(t, 3*shortLease)
	g := w.newGate()
	w.cargo = 1 << 20
	g.bytesPerSecond.Store(400_000)
	slow := w.serve(1, w.behind(g))
	waitUntil(t, "it is reported", func() bool { return strings.Contains(slow.health(t), "to store its checkpoint: NATS is slow") })
	w.awaitSteps(5)
	reached := w.regions[0].steps.Load()
	slow.stop()
	w.regions[0].steps.Store(0)
	w.serve(2, w.config)
	waitUntil(t, "the region is restored", func() bool { return w.regions[0].steps.Load() > 0 })
	if got := w.regions[0].steps.Load(); got <= reached || w.regions[0].cargo.Load() != 1<<20 || !strings.Contains(w.log.String(), "slow to be stored") {
		t.Errorf("it is at step %d after %d, and the log is:\n%s", got, reached, &w.log)
	}
}

func TestHealthFailsWithTheReasonWhileAServerCannotPlay(t *testing.T) {
	w := newLocalWorld(t, 2*shortLease)
	s := w.serve(1, w.config)
	isHealthy := func() bool { return strings.HasPrefix(s.health(t), `200 {"status":"ok","clients"`) }
	w.awaitSteps(1)
	waitUntil(t, "it is healthy", isHealthy)
	w.nats.Stop()
	waitUntil(t, "it says why it is not", func() bool {
		return strings.HasPrefix(s.health(t), `503 {"status":"stalled","reason":"region 0 is paused, since its lease cannot be renewed: nats: `)
	})
	check(t, w.nats.Restart())
	waitUntil(t, "it is healthy again", isHealthy)
}

func TestHealthFailsWhileNATSRefusesEveryClaim(t *testing.T) {
	w := newLocalWorld(t, 2*shortLease)
	first := w.serve(1, w.config)
	w.awaitSteps(1)
	first.stop()
	conn, err := nats.Connect(w.config.NATS)
	check(t, err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	check(t, err)
	stream, err := js.Stream(t.Context(), "afterimage-default-world")
	check(t, err)
	config := stream.CachedInfo().Config
	limit := func(bytes int32) {
		config.MaxMsgSize = bytes
		_, err := js.UpdateStream(t.Context(), config)
		check(t, err)
	}
	limit(1)
	s := w.serve(2, w.config)
	waitUntil(t, "it says why it has no region", func() bool {
		health := s.health(t)
		return strings.HasPrefix(health, "503 ") && strings.Contains(health, "exceeds maximum")
	})
	limit(-1)
	w.awaitSteps(1)
	waitUntil(t, "it is healthy", func() bool { return strings.HasPrefix(s.health(t), `200 {"status":"ok","clients"`) })
}

func TestHealthFailsWhileNoRegionFinishesOpening(t *testing.T) {
	w := newLocalWorld(t, longLease)
	w.opening.Lock()
	defer w.opening.Unlock()
	s := w.serve(1, w.config)
	waitUntil(t, "it says so", func() bool {
		return strings.HasPrefix(s.health(t), `503 {"status":"stalled","reason":"region 0 has been opening for`)
	})
}

func TestAServerThatIsCutOffPlaysOnForLessThanItsLease(t *testing.T) {
	w := newLocalWorld(t, 2*shortLease)
	g := w.newGate()
	s := w.serve(1, w.behind(g))
	w.awaitSteps(5)
	g.shut.Store(true)
	cut := w.regions[0].steps.Load()
	waitUntil(t, "it pauses", func() bool { return strings.Contains(s.health(t), "region 0 is paused") })
	time.Sleep(time.Second / 2)
	if played := time.Duration(w.regions[0].steps.Load()-cut) * time.Second / 20; played > w.config.Lease {
		t.Errorf("it played on for %v", played)
	}
}

func TestAnIdleWorldLogsNothing(t *testing.T) {
	w := newLocalWorld(t, longLease)
	w.serve(1, w.config)
	w.serve(2, w.config)
	w.awaitSteps(20 * 12) // beyond two of the heartbeats by which NATS's client watches a bucket
	if logged := w.log.String(); logged != "" {
		t.Errorf("it logged:\n%s", logged)
	}
}

func TestPlayersWhoJoinAsTheirRegionMovesAreNotDropped(t *testing.T) {
	w := newLocalWorld(t, longLease)
	w.world.Entrance = func(any) geom.Vec3 { return geom.Vec3{X: -1} }
	w.hosting.MaxClientsPerAddr = 1000
	leaver := w.serve(1, w.config)
	w.awaitSteps(1)
	stayer := w.serve(2, w.config)
	var guests []guest
	joinUntil := func(what string, holds func() bool) {
		waitUntil(t, what, func() bool {
			if len(guests) < 60 {
				guests = append(guests, w.join(stayer.URL()))
			}
			for _, g := range guests {
				check(t, g.Update(time.Now()))
			}
			time.Sleep(30 * time.Millisecond)
			return holds()
		})
	}
	joinUntil("both have a region", func() bool { return w.regions[0].holder.Load()+w.regions[1].holder.Load() == 3 })
	stopped := make(chan bool, 1)
	go func() { leaver.stop(); stopped <- true }()
	joinUntil("the first has stopped", func() bool { return len(stopped) > 0 })
	w.awaitSteps(1)
	reached := w.regions[0].steps.Load()
	for i, g := range guests {
		g.until(fmt.Sprint("guest ", i, " sees the region play"), func() bool {
			for _, other := range guests {
				check(t, other.Update(time.Now()))
			}
			for _, p := range poles.View(g.Client).All() {
				if p.Pos.X < 0 && int64(p.Steps) > reached {
					return true
				}
			}
			return false
		})
	}
}

func TestOnlyTheSameAccountCrossesWithATicket(t *testing.T) {
	w := newLocalWorld(t, longLease)
	w.world.Entrance = func(any) geom.Vec3 { return geom.Vec3{X: 5} }
	w.hosting.Authenticate = func(r *http.Request) (any, error) {
		if data, resuming := host.Resuming(r); resuming && !r.URL.Query().Has("as") {
			return data, nil
		}
		return "guest " + rand.Text(), nil
	}
	s := w.serve(1, w.config)
	w.awaitSteps(1)
	g := w.join(s.URL())
	g.until("a guest has crossed", func() bool { return g.room() == "region-0" })

	hello, err := wire.Handshake{Resume: unwrap.Client(g.Client).Replica().Region.Ticket}.Marshal()
	check(t, err)
	_, _, err = connect.Dialer{}.Open(t.Context(), s.URL()+"?room=region-1&as=another", hello)
	wantRefusal(t, err, http.StatusForbidden, "another account")
}
