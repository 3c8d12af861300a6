package cluster_test

import (
	"context"
	"errors"
	"log/slog"
	"testing"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/cluster"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/host"
)

func TestARegionTellsTheGameHoweverItEnds(t *testing.T) {
	t.Parallel()
	type pebble struct {
		Pos geom.Vec3 `net:"position"`
	}
	schema := afterimage.NewSchema("pebbles", 20)
	afterimage.Entities[pebble](schema)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	opened, closed := make(chan int, 64), make(chan int, 64)
	world, err := cluster.ListenWorld(schema, func(r *cluster.Region) (func(*afterimage.Step), error) {
		opened <- r.Index()
		if r.OnClose(func() { closed <- r.Index() }); r.Index() == 0 {
			return nil, errors.New("it will not open")
		}
		return func(*afterimage.Step) {
			if r.Index() == 1 {
				panic("it will not run")
			} else if len(closed) >= 2 {
				stop()
			}
		}, nil
	}, cluster.WorldConfig{
		Borders: cluster.Borders{X: []float32{0, 100}}, Server: afterimage.ServerConfig{ViewRadius: 10},
	}, host.Config{Addr: "127.0.0.1:0", Logger: slog.New(slog.DiscardHandler)}, cluster.Config{})
	if err != nil {
		t.Fatal(err)
	}
	if err := world.Run(ctx); err != nil || len(closed) != len(opened) || len(opened) < 3 {
		t.Errorf("%d regions opened and %d closed: %v", len(opened), len(closed), err)
	}
}
