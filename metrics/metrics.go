// Package metrics reports a server to Prometheus.
//
//	prometheus.MustRegister(metrics.NewCollector(server))
//	http.Handle("/metrics", promhttp.Handler())
//
// The number of series is fixed by the schema: no label holds a player, an address or a peer's text.
package metrics

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/probe"
)

const namespace = "afterimage"

// A Collector is a prometheus.Collector for one server. The tick keeps its figures up to date, so a scrape, from any
// goroutine, neither waits for the tick nor holds it up.
type Collector struct {
	all   []prometheus.Collector
	close func()
}

// NewCollector starts to measure a server from its next tick. Any goroutine may call it. To tell several servers
// apart, register each through prometheus.WrapRegistererWith.
func NewCollector(server *afterimage.Server) *Collector {
	c := &Collector{}
	m := newMeter(c, server)
	c.close = sync.OnceFunc(probe.Attach(server, &probe.Tap{At: m.at, Sent: m.sent}))
	return c
}

// Describe implements prometheus.Collector.
func (c *Collector) Describe(to chan<- *prometheus.Desc) {
	for _, metric := range c.all {
		metric.Describe(to)
	}
}

// Collect implements prometheus.Collector.
func (c *Collector) Collect(to chan<- prometheus.Metric) {
	for _, metric := range c.all {
		metric.Collect(to)
	}
}

// Close stops measuring. The last figures can still be scraped.
func (c *Collector) Close() { c.close() }

func keep[M prometheus.Collector](c *Collector, metric M) M {
	c.all = append(c.all, metric)
	return metric
}

func (c *Collector) counters(name, help string, labels ...string) *prometheus.CounterVec {
	return keep(c, prometheus.NewCounterVec(prometheus.CounterOpts{Namespace: namespace, Name: name, Help: help}, labels))
}

func (c *Collector) gauges(name, help string, labels ...string) *prometheus.GaugeVec {
	return keep(c, prometheus.NewGaugeVec(prometheus.GaugeOpts{Namespace: namespace, Name: name, Help: help}, labels))
}

func (c *Collector) counter(name, help string) prometheus.Counter {
	return c.counters(name, help).WithLabelValues()
}

func (c *Collector) histogram(name, help string, buckets ...float64) prometheus.Histogram {
	opts := prometheus.HistogramOpts{Namespace: namespace, Name: name, Help: help, Buckets: buckets}
	return keep(c, prometheus.NewHistogram(opts))
}
