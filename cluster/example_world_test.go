package cluster_test

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/cluster"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/host"
)

// A deer walks from one region into another. More servers with the same NATS would share the regions out.
func ExampleListenWorld() {
	type Deer struct {
		Pos  geom.Vec2 `net:"position,step=0.01"`
		name string
	}
	game := afterimage.NewSchema("forest", 30)
	herd := afterimage.Entities[Deer](game)
	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	open := func(region *cluster.Region) (func(*afterimage.Step), error) {
		table := herd.Table(region.Server())
		if region.Fresh() && region.Contains(geom.Vec3{X: 99}) {
			table.Spawn(Deer{Pos: geom.Vec2{X: 99}, name: "the stag"})
		}
		return func(step *afterimage.Step) {
			for e := range region.Entered() {
				deer, _ := table.Get(e)
				fmt.Println(deer.name, "is in region", region.Index())
				stop()
			}
			for _, deer := range table.All() {
				deer.Pos.X += 10 * step.Dt
			}
		}, nil
	}
	world, err := cluster.ListenWorld(game, open,
		cluster.WorldConfig{Borders: cluster.Borders{X: []float32{100}}, Server: afterimage.ServerConfig{ViewRadius: 30}},
		host.Config{Addr: "localhost:0", Logger: slog.New(slog.DiscardHandler)}, cluster.Config{})
	if err == nil {
		err = world.Run(ctx)
	}
	fmt.Println(err)
	// Output:
	// the stag is in region 1
	// <nil>
}
