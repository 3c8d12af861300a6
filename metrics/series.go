package metrics

import "github.com/prometheus/client_golang/prometheus"

// series are what all of a Collector's servers add to.
type series struct {
	tickTime, sendTime                    prometheus.Histogram
	roundTrip, loss, inView, download     prometheus.Histogram
	overruns, joins, sentBytes, badValues prometheus.Counter
	load                                  prometheus.Histogram
	shedTicks                             prometheus.Counter
	shedLevel                             prometheus.Gauge
	disconnects, failures                 prometheus.Counter
	connected, away, queued               prometheus.Gauge
	servers                               prometheus.Gauge
	entitiesByType                        *prometheus.GaugeVec
	messagesByType                        *prometheus.CounterVec
}

func newSeries(c *Collector) series {
	times := prometheus.ExponentialBuckets(0.000125, 2, 12)
	s := series{
		tickTime:  c.histogram("tick_seconds", "Time that a tick took, with the game's step.", times...),
		sendTime:  c.histogram("send_seconds", "The part of a tick after the game's step.", times...),
		overruns:  c.counter("tick_overruns_total", "Ticks that took longer than a tick lasts."),
		joins:     c.counter("joins_total", "Peers that have joined."),
		sentBytes: c.counter("sent_bytes_total", "Payload sent to peers."),
		badValues: c.counter("faults_total", "Values that were clamped, cut or held back."),
		queued:    c.gauges("queued_bytes", "Messages that peers are not known to have yet.").WithLabelValues(),

		load: c.histogram("load_ratio", "The share of its time that each server's ticks take, sampled every second.",
			0.1, 0.25, 0.5, 0.75, 0.9, 1, 1.5, 2, 4),
		shedTicks: c.counter("shed_ticks_total", "Ticks in which an overloaded server shed work."),
		shedLevel: c.gauges("shed_level", "How much an overloaded server sheds, or the sum for many.").WithLabelValues(),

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
	s.connected, s.away = peers.WithLabelValues("connected"), peers.WithLabelValues("away")
	leaves := c.counters("leaves_total", "Peers that have left, on purpose of either end or by a failure.", "cause")
	s.disconnects, s.failures = leaves.WithLabelValues("disconnect"), leaves.WithLabelValues("failure")

	s.servers = c.gauges("servers", "Servers that are being measured, such as rooms.").WithLabelValues()
	s.entitiesByType = c.gauges("entities", "Entities in the world.", "type")
	s.messagesByType = c.counters("messages_sent_total",
		"Messages that the game has sent, however many peers got each.", "type")
	return s
}
