package metrics_test

import (
	"log/slog"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/metrics"
	"github.com/afterimage/afterimage/nettest"
)

type Ship struct {
	Pos  geom.Vec3 `net:"position,step=0.01"`
	Hull uint8     `net:"max=100"`
}

type Horn struct{ Loud bool }

var (
	game  = afterimage.NewSchema("harbour", 20)
	ships = afterimage.Entities[Ship](game)
	horns = afterimage.Messages[Horn](game)
)

type harbour struct {
	*nettest.Network
	t         *testing.T
	server    *afterimage.Server
	collector *metrics.Collector
	registry  *prometheus.Registry
	peers     []*afterimage.Peer
}

func newHarbour(t *testing.T) *harbour {
	h := &harbour{t: t, registry: prometheus.NewPedanticRegistry()}
	var err error
	h.server, err = afterimage.NewServer(game, afterimage.ServerConfig{
		Logger: slog.New(slog.DiscardHandler),
	})
	h.check(err)
	h.collector = metrics.NewCollector(h.server)
	h.check(h.registry.Register(h.collector))
	h.Network = nettest.New(game, h.server, nettest.Config{})
	h.Step = func(*afterimage.Step) {
		for p := range h.server.Joined() {
			h.peers = append(h.peers, p)
			ships.Table(h.server).SpawnFor(p, Ship{})
			h.check(horns.Send(h.server.Everyone(), Horn{}))
		}
		for _, s := range ships.Table(h.server).All() {
			s.Pos.X++
		}
	}
	return h
}

func (h *harbour) check(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *harbour) join(players int) {
	for range players {
		_, err := h.Join(nil, afterimage.ClientConfig{})
		h.check(err)
	}
}

// scrape gives each series' value, and a histogram's count, by its name and label.
func (h *harbour) scrape() map[string]float64 {
	families, err := h.registry.Gather()
	h.check(err)
	values := map[string]float64{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			name := family.GetName()[len("afterimage_"):]
			for _, label := range m.GetLabel() {
				name += " " + label.GetValue()
			}
			values[name] = m.GetCounter().GetValue() + m.GetGauge().GetValue() + float64(m.GetHistogram().GetSampleCount())
		}
	}
	return values
}

func (h *harbour) expect(want map[string]float64) {
	h.t.Helper()
	got := h.scrape()
	for name, value := range want {
		if have, ok := got[name]; !ok || have != value {
			h.t.Errorf("%s is %v, want %v", name, have, value)
		}
	}
}

func TestFiguresFollowTheGame(t *testing.T) {
	h := newHarbour(t)
	series := slices.Sorted(maps.Keys(h.scrape()))
	h.join(3)
	h.check(h.Run(2100 * time.Millisecond))
	h.expect(map[string]float64{
		"peers connected": 3, "peers away": 0, "joins_total": 3, "entities Ship": 3, "messages_sent_total Horn": 3,
		"tick_seconds": 41, "send_seconds": 41, "peer_round_trip_seconds": 6, "faults_total": 0,
	})

	ship, _ := ships.Table(h.server).Get(slices.Collect(h.peers[1].Owned())[0])
	ship.Hull = 101
	h.peers[0].Kick("enough")
	h.check(h.Run(time.Second))
	h.expect(map[string]float64{"peers connected": 2, "entities Ship": 2, "leaves_total disconnect": 1})
	if faults := h.scrape()["faults_total"]; faults < 1 || faults > float64(h.server.Faults()) {
		t.Errorf("%v faults were counted of %d", faults, h.server.Faults())
	}

	h.server.Close("", nil)
	var sent int64
	for _, p := range h.peers {
		sent += p.Stats().BytesSent
	}
	h.expect(map[string]float64{"sent_bytes_total": float64(sent), "leaves_total disconnect": 3, "leaves_total failure": 0})
	if now := slices.Sorted(maps.Keys(h.scrape())); !slices.Equal(now, series) {
		t.Errorf("the series have changed from %v to %v", series, now)
	}
}

func TestScrapingWhileTheServerTicks(t *testing.T) {
	h := newHarbour(t)
	h.join(2)
	var scraping sync.WaitGroup
	scraping.Go(func() {
		for range 50 {
			if _, err := h.registry.Gather(); err != nil {
				t.Error(err)
			}
		}
	})
	h.check(h.Run(10 * time.Second))
	scraping.Wait()

	h.collector.Close()
	h.check(h.Tick())
	ticks := h.scrape()["tick_seconds"]
	h.check(h.Run(time.Second))
	h.expect(map[string]float64{"tick_seconds": ticks})
}

func TestRoomsAddUpAndLeaveTheGaugesWhenRemoved(t *testing.T) {
	first, second := newHarbour(t), newHarbour(t)
	remove := first.collector.Add(second.server)
	first.join(1)
	second.join(2)
	first.check(first.Run(2100 * time.Millisecond))
	first.check(second.Run(2100 * time.Millisecond))
	first.expect(map[string]float64{"servers": 2, "peers connected": 3, "entities Ship": 3, "joins_total": 3})

	remove()
	remove()
	first.check(second.Run(2 * time.Second))
	first.expect(map[string]float64{"servers": 1, "peers connected": 1, "entities Ship": 1, "joins_total": 3})
}

func TestSheddingShows(t *testing.T) {
	h := newHarbour(t)
	h.join(4)
	h.check(h.Run(2100 * time.Millisecond))
	h.expect(map[string]float64{"shed_level": 0, "shed_ticks_total": 0, "load_ratio": 3})

	h.SetUpdateTime(5 * time.Millisecond) // 80 ms a tick
	h.check(h.Run(4 * time.Second))
	during := h.scrape()
	if level := h.server.Stats().ShedLevel; level == 0 || during["shed_level"] != float64(level) || during["shed_ticks_total"] < 20 {
		t.Errorf("at level %d the gauge is %v, after %v ticks", level, during["shed_level"], during["shed_ticks_total"])
	}

	h.SetUpdateTime(0)
	h.check(h.Run(3 * time.Second))
	h.expect(map[string]float64{"shed_level": 0})
}
