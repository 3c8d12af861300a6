package metrics

import (
	"errors"
	"time"
	"unsafe"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/feed"
	"github.com/afterimage/afterimage/internal/probe"
	"github.com/afterimage/afterimage/internal/world"
)

// A meter updates the metrics, on the tick's goroutine. It visits the peers only once a second.
type meter struct {
	server *afterimage.Server
	world  *world.World

	began, stepped time.Time
	ticks          int
	faults         int64
	lastSent       map[*afterimage.Peer]int64

	tickTime, sendTime                    prometheus.Histogram
	roundTrip, loss, inView, download     prometheus.Histogram
	overruns, joins, sentBytes, badValues prometheus.Counter
	disconnects, failures                 prometheus.Counter
	connected, away, queued               prometheus.Gauge
	entities                              []prometheus.Gauge   // by type
	messages                              []prometheus.Counter // by type
}

func newMeter(c *Collector, server *afterimage.Server) *meter {
	times := prometheus.ExponentialBuckets(0.000125, 2, 12)
	m := &meter{
		server: server, world: probe.Source(server).World, lastSent: map[*afterimage.Peer]int64{},

		tickTime:  c.histogram("tick_seconds", "Time that a tick took, with the game's step.", times...),
		sendTime:  c.histogram("send_seconds", "The part of a tick after the game's step.", times...),
		overruns:  c.counter("tick_overruns_total", "Ticks that took longer than a tick lasts."),
		joins:     c.counter("joins_total", "Peers that have joined."),
		sentBytes: c.counter("sent_bytes_total", "Payload sent to peers."),
		badValues: c.counter("faults_total", "Values that were clamped, cut or held back."),
		queued:    c.gauges("queued_bytes", "Messages that peers are not known to have yet.").WithLabelValues(),

		roundTrip: c.histogram("peer_round_trip_seconds", "Each peer's round trip, sampled every second.",
			0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.15, 0.25, 0.5, 1),
		loss: c.histogram("peer_loss_ratio", "Each peer's share of packets lost, sampled every second.",
			0.001, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5),
		inView: c.histogram("peer_entities_in_view", "The entities that each peer sees, sampled every second.",
			prometheus.ExponentialBuckets(4, 4, 7)...),
		download: c.histogram("peer_sent_bytes_per_second", "Payload sent to each peer in each second.",
			prometheus.ExponentialBuckets(256, 4, 7)...),
	}
	peers := c.gauges("peers", "Peers in the game. Those that are away may yet resume.", "state")
	m.connected, m.away = peers.WithLabelValues("connected"), peers.WithLabelValues("away")
	leaves := c.counters("leaves_total", "Peers that have left, on purpose of either end or by a failure.", "cause")
	m.disconnects, m.failures = leaves.WithLabelValues("disconnect"), leaves.WithLabelValues("failure")

	types := probe.TypesOf(server)
	entities := c.gauges("entities", "Entities in the world.", "type")
	for _, t := range types.Entities {
		m.entities = append(m.entities, entities.WithLabelValues(t.Type.Name))
	}
	messages := c.counters("messages_sent_total", "Messages that the game has sent, however many peers got each.", "type")
	for _, t := range types.Messages {
		m.messages = append(m.messages, messages.WithLabelValues(t.Type.Name))
	}
	return m
}

func (m *meter) sent(message int, _ unsafe.Pointer, _ any) { m.messages[message].Inc() }

func (m *meter) at(moment probe.Moment) {
	switch moment {
	case probe.TickBegan:
		m.began = time.Now()
	case probe.Stepped:
		m.countPeers()
		m.stepped = time.Now()
	case probe.TickEnded:
		if m.ticks%m.server.TickRate() == 0 {
			m.sample()
		}
		m.ticks++
		m.timeTick()
	}
}

func (m *meter) timeTick() {
	if m.began.IsZero() {
		return // the tap was attached within this tick
	}
	now := time.Now()
	took := now.Sub(m.began).Seconds()
	m.tickTime.Observe(took)
	m.sendTime.Observe(now.Sub(m.stepped).Seconds())
	if took*float64(m.server.TickRate()) > 1 {
		m.overruns.Inc()
	}
}

func (m *meter) countPeers() {
	for p := range m.server.Joined() {
		m.joins.Inc()
		m.lastSent[p] = 0
	}
	for p := range m.server.Left() {
		m.countBytes(p, p.Stats())
		delete(m.lastSent, p)
		if _, meant := errors.AsType[*afterimage.DisconnectError](p.Err()); meant {
			m.disconnects.Inc()
		} else {
			m.failures.Inc()
		}
	}
}

// countBytes leaves out what a peer was sent before the meter first saw it.
func (m *meter) countBytes(p *afterimage.Peer, stats afterimage.PeerStats) (bytes float64) {
	if before, known := m.lastSent[p]; known {
		bytes = float64(stats.BytesSent - before)
	}
	m.lastSent[p] = stats.BytesSent
	m.sentBytes.Add(bytes)
	return bytes
}

func (m *meter) sample() {
	var connected, away, queued int
	for p := range m.server.Peers() {
		stats := p.Stats()
		bytes := m.countBytes(p, stats)
		if queued += feedOf(p).Queued(); stats.Away {
			away++
			continue
		}
		if connected++; stats.RoundTrip > 0 {
			m.roundTrip.Observe(stats.RoundTrip.Seconds())
			m.loss.Observe(stats.Loss)
			m.inView.Observe(float64(stats.InView))
			m.download.Observe(bytes)
		}
	}
	m.connected.Set(float64(connected))
	m.away.Set(float64(away))
	m.queued.Set(float64(queued))

	counts := map[prometheus.Gauge]int{} // types from different packages can share a name
	for i, kind := range m.world.Kinds {
		counts[m.entities[i]] += len(kind.All)
	}
	for gauge, count := range counts {
		gauge.Set(float64(count))
	}
	faults := m.server.Faults()
	m.badValues.Add(float64(faults - m.faults))
	m.faults = faults
}

func feedOf(p *afterimage.Peer) *feed.Feed {
	f, _ := probe.Peer(p)
	return f
}
