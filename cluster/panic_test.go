package cluster_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/cluster"
	"github.com/afterimage/afterimage/host"
)

var twoRegions = cluster.WorldConfig{
	Borders: cluster.Borders{X: []float32{0}}, Server: afterimage.ServerConfig{ViewRadius: 10},
}

func quietHost() host.Config {
	return host.Config{Addr: "127.0.0.1:0", Logger: slog.New(slog.DiscardHandler)}
}

func TestAPanicRestoresOnlyItsRegion(t *testing.T) {
	t.Parallel()
	opened, restored := make(chan int, 16), make(chan sign, 1)
	world, err := cluster.ListenWorld(signGame, func(r *cluster.Region) (func(*afterimage.Step), error) {
		opened <- r.Index()
		table := signs.Table(r.Server())
		if r.Fresh() {
			table.Spawn(sign{Room: "stored"})
		}
		return func(*afterimage.Step) {
			if r.Fresh() && r.Index() == 1 {
				table.Single().Room = "half done"
				panic("a fault in the game")
			}
			for range r.Entered() {
				restored <- *table.Single()
			}
		}, nil
	}, twoRegions, quietHost(), cluster.Config{Lease: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- world.Run(ctx) }()
	got := <-restored
	stop()
	if err := <-done; err != nil || got.Room != "stored" || len(opened) != 3 {
		t.Errorf("restored %+v, after %d openings; Run returned %v", got, len(opened), err)
	}
}

func TestAWorldRefusesSettingsThatCannotWork(t *testing.T) {
	f := newTestFleet(t, time.Minute)
	open := func(*cluster.Region) (func(*afterimage.Step), error) { return nil, nil }
	first, err := cluster.ListenWorld(signGame, open, twoRegions, quietHost(), f.config)
	if err != nil {
		t.Fatal(err)
	}
	defer first.Close()
	for cause, change := range map[string]func(*cluster.WorldConfig){
		"ViewRadius":    func(c *cluster.WorldConfig) { c.Server.ViewRadius = 0 },
		"rising order":  func(c *cluster.WorldConfig) { c.Borders.Z = []float32{2, 1} },
		"Margin":        func(c *cluster.WorldConfig) { c.Margin = -1 },
		"ResumeGrace":   func(c *cluster.WorldConfig) { c.Server.ResumeGrace = -1 },
		"cannot change": func(c *cluster.WorldConfig) { c.Borders.X = []float32{5} },
	} {
		config := twoRegions
		change(&config)
		_, err := cluster.ListenWorld(signGame, open, config, quietHost(), f.config)
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, not an error about %q", err, cause)
		}
	}
}
