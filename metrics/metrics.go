// Package metrics reports a server to Prometheus.
//
//	prometheus.MustRegister(metrics.NewCollector(server))
//	http.Handle("/metrics", promhttp.Handler())
//
// The number of series is fixed by the schema: no label holds a player, an address or a peer's text.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/afterimage/afterimage"
)

const namespace = "afterimage"

// A Collector is a prometheus.Collector for one server, or for the sum of many. The tick keeps its figures up to
// date, so a scrape, from any goroutine, neither waits for the tick nor holds it up.
type Collector struct {
	all    []prometheus.Collector
	series series
	stops  []func()
}

// NewCollector starts to measure servers from their next tick. Any goroutine may call it. To tell several servers
// apart, give each a Collector and register it through prometheus.WrapRegistererWith.
func NewCollector(servers ...*afterimage.Server) *Collector {
	c := &Collector{}
	c.series = newSeries(c)
	for _, server := range servers {
		c.stops = append(c.stops, newServerMeter(&c.series, server).detach)
	}
	return c
}

// Add measures one more server, such as a room's, until remove is called. That takes its share out of the gauges, and
// suits host.Room.Closed. Any goroutine may call either.
func (c *Collector) Add(server *afterimage.Server) (remove func()) {
	return newServerMeter(&c.series, server).withdraw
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

// Close stops measuring the servers that NewCollector was given. The last figures can still be scraped.
func (c *Collector) Close() {
	for _, stop := range c.stops {
		stop()
	}
}

func keep[M prometheus.Collector](c *Collector, metric M) M {
	c.all = append(c.all, metric)
	return metric
}

func (c *Collector) counters(name, help string, labels ...string) *prometheus.CounterVec {
	opts := prometheus.CounterOpts{Namespace: namespace, Name: name, Help: help}
	return keep(c, prometheus.NewCounterVec(opts, labels))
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
