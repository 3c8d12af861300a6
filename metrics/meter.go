package metrics

import (
	"errors"
	"maps"
	"sync"
	"time"
	"unsafe"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/server"
	"github.com/afterimage/afterimage/internal/server/snapshot"
	"github.com/afterimage/afterimage/internal/server/world"
	"github.com/afterimage/afterimage/internal/unwrap"
)

// A meter updates the metrics, on the tick's goroutine. It visits the peers only once a second.
type meter struct {
	*series
	server *afterimage.Server
	world  *world.World

	began, stepped time.Time
	ticks          int
	faults         int64
	lastSent       map[*afterimage.Peer]int64

	entities []prometheus.Gauge   // by type
	messages []prometheus.Counter // by type

	mu     sync.Mutex
	shares map[prometheus.Gauge]int // what the server has added to each; nil once it is withdrawn
}

func newMeter(s *series, server *afterimage.Server) *meter {
	m := &meter{
		series: s, server: server, world: unwrap.Server(server).Source().World,
		lastSent: map[*afterimage.Peer]int64{}, shares: map[prometheus.Gauge]int{},
	}
	types := unwrap.Server(server).Types()
	for _, t := range types.Entities {
		m.entities = append(m.entities, s.entitiesByType.WithLabelValues(t.Type.Name))
	}
	for _, t := range types.Messages {
		m.messages = append(m.messages, s.messagesByType.WithLabelValues(t.Type.Name))
	}
	m.share(map[prometheus.Gauge]int{s.servers: 1})
	return m
}

// share sets the server's part of some gauges.
func (m *meter) share(values map[prometheus.Gauge]int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.shares == nil {
		return
	}
	for gauge, value := range values {
		gauge.Add(float64(value - m.shares[gauge]))
		m.shares[gauge] = value
	}
}

// withdraw may be called from any goroutine.
func (m *meter) withdraw() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for gauge, value := range m.shares {
		gauge.Sub(float64(value))
	}
	m.shares = nil
}

func (m *meter) sent(message int, _ unsafe.Pointer, _ *server.Peer) { m.messages[message].Inc() }

func (m *meter) at(moment server.Moment) {
	switch moment {
	case server.TickBegan:
		m.began = time.Now()
	case server.Stepped:
		m.countPeers()
		m.stepped = time.Now()
	case server.TickEnded:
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
	present := make(map[*afterimage.Peer]bool, len(m.lastSent))
	for p := range m.server.Peers() {
		stats := p.Stats()
		present[p] = true
		bytes := m.countBytes(p, stats)
		if queued += senderOf(p).Queued(); stats.Away {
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

	// A peer that has moved to another region is never among those that have left.
	maps.DeleteFunc(m.lastSent, func(p *afterimage.Peer, _ int64) bool { return !present[p] })

	counts := map[prometheus.Gauge]int{m.connected: connected, m.away: away, m.queued: queued}
	for i, kind := range m.world.Kinds {
		counts[m.entities[i]] = len(kind.All) - kind.Mirrored
	}
	m.share(counts)
	faults := m.server.Faults()
	m.badValues.Add(float64(faults - m.faults))
	m.faults = faults
}

func senderOf(p *afterimage.Peer) *snapshot.Sender {
	f := unwrap.Peer(p).Sender()
	return f
}
