package metrics_test

import (
	"fmt"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/metrics"
)

func ExampleCollector_Add() {
	collector, registry := metrics.NewCollector(), prometheus.NewRegistry()
	registry.MustRegister(collector)
	open := func(string) (host.Room, error) { // for host.ListenRooms
		server, err := afterimage.NewServer(game, afterimage.ServerConfig{})
		if err != nil {
			return host.Room{}, err
		}
		return host.Room{Server: server, Closed: collector.Add(server)}, nil
	}

	red, _ := open("red")
	_, _ = open("blue")
	red.Closed()
	families, _ := registry.Gather()
	for _, family := range families {
		if family.GetName() == "afterimage_servers" {
			fmt.Println(family.GetMetric()[0].GetGauge().GetValue())
		}
	}
	// Output: 1
}
