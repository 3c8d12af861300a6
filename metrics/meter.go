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
	"github.com/afterimage/afterimage/internal/unwrap"
)

// A serverMeter updates the metrics for one server, on the tick's goroutine. It visits the peers only once a second.
type serverMeter struct {
	*series
	server *afterimage.Server
	detach func()

	began, stepped time.Time
	ticks          int
	faults         int64
	lastSent       map[*afterimage.Peer]int64

	entities []prometheus.Gauge   // by type
	messages []prometheus.Counter // by type

	mu     sync.Mutex
	shares map[prometheus.Gauge]int // what the server has added to each; nil once it is withdrawn
}

func newServerMeter(s *series, measured *afterimage.Server) *serverMeter {
	m := &serverMeter{series: s, server: measured, lastSent: map[*afterimage.Peer]int64{}, shares: map[prometheus.Gauge]int{}}
	types := unwrap.Server(measured).Types()
	for _, t := range types.Entities {
		m.entities = append(m.entities, s.entitiesByType.WithLabelValues(t.Type.Name))
	}
	for _, t := range types.Messages {
		m.messages = append(m.messages, s.messagesByType.WithLabelValues(t.Type.Name))
	}
	m.setShares(map[prometheus.Gauge]int{s.servers: 1})
	m.detach = sync.OnceFunc(unwrap.Server(measured).AddTap(&server.Tap{At: m.at, Sent: m.sent}))
	return m
}

// setShares sets the server's part of some gauges.
func (m *serverMeter) setShares(values map[prometheus.Gauge]int) {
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

// withdraw stops measuring, and takes the server out of the gauges. Any goroutine may call it.
func (m *serverMeter) withdraw() {
	m.detach()
	m.mu.Lock()
	defer m.mu.Unlock()
	for gauge, value := range m.shares {
		gauge.Sub(float64(value))
	}
	m.shares = nil
}

func (m *serverMeter) sent(message int, _ unsafe.Pointer, _ *server.Peer) { m.messages[message].Inc() }

func (m *serverMeter) at(moment server.Moment) {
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
		if m.server.Stats().ShedLevel > 0 {
			m.shedTicks.Inc()
		}
	}
}

func (m *serverMeter) timeTick() {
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

func (m *serverMeter) countPeers() {
	for p := range m.server.Joined() {
		m.joins.Inc()
		m.lastSent[p] = 0
	}
	for p := range m.server.Left() {
		m.countBytes(p, p.Stats())
		delete(m.lastSent, p)
		if _, intended := errors.AsType[*afterimage.DisconnectError](p.Err()); intended {
			m.disconnects.Inc()
		} else {
			m.failures.Inc()
		}
	}
}

// countBytes leaves out what a peer was sent before the meter first saw it.
func (m *serverMeter) countBytes(p *afterimage.Peer, stats afterimage.PeerStats) (bytes float64) {
	if before, known := m.lastSent[p]; known {
		bytes = float64(stats.BytesSent - before)
	}
	m.lastSent[p] = stats.BytesSent
	m.sentBytes.Add(bytes)
	return bytes
}

func (m *serverMeter) sample() {
	var connected, away, queued int
	present := make(map[*afterimage.Peer]bool, len(m.lastSent))
	for p := range m.server.Peers() {
		stats := p.Stats()
		present[p] = true
		bytes := m.countBytes(p, stats)
		queued += unwrap.Peer(p).Sender().Queued()
		if stats.Away {
			away++
			continue
		}
		connected++
		if stats.RoundTrip > 0 {
			m.roundTrip.Observe(stats.RoundTrip.Seconds())
			m.loss.Observe(stats.Loss)
			m.inView.Observe(float64(stats.InView))
			m.download.Observe(bytes)
		}
	}

	// A peer that has moved to another region is never among those that have left.
	maps.DeleteFunc(m.lastSent, func(p *afterimage.Peer, _ int64) bool { return !present[p] })

	stats := m.server.Stats()
	m.load.Observe(stats.Load)
	counts := map[prometheus.Gauge]int{m.connected: connected, m.away: away, m.queued: queued, m.shedLevel: stats.ShedLevel}
	for i, kind := range unwrap.Server(m.server).Source().World.Kinds {
		counts[m.entities[i]] = len(kind.All) - kind.Mirrored
	}
	m.setShares(counts)
	faults := m.server.Faults()
	m.badValues.Add(float64(faults - m.faults))
	m.faults = faults
}
