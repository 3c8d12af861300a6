package main

import (
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/tools/crowd"
	"github.com/afterimage/afterimage/internal/transport/netsim"
)

// A Pedestrian is one of a crowd, of which about a quarter are at rest.
type Pedestrian struct {
	Pos    geom.Vec3 `net:"position,step=0.01"`
	Yaw    float32   `net:"angle,bits=9"`
	Health uint8     `net:"max=100"`
	Anim   uint8     `net:"max=2"`
}

const crowdRate = 30

var (
	crowdSchema = afterimage.NewSchema("crowd", crowdRate)
	pedestrians = afterimage.Entities[Pedestrian](crowdSchema)
)

// playCrowd serves a crowd to the test's client and to a Go client, which draws twice a tick with a round trip of
// 100 ms. After each tick it tells how long those two frames took, so that both clients are timed in one run.
func playCrowd(size int) error {
	server, err := afterimage.NewServer(crowdSchema, afterimage.ServerConfig{Workers: 1})
	must(err)
	client, err := afterimage.NewClient(crowdSchema, afterimage.ClientConfig{})
	must(err)
	welcome, err := server.Greet(client.Hello())
	must(err)
	now, network := instant(0), netsim.Profile{RoundTrip: 100 * time.Millisecond}
	far, near := netsim.Connect(&now, netsim.NewLink(network, 1), netsim.NewLink(network, 2))
	server.Accept(far, nil)
	must(client.Start(near, welcome))

	walkers, table, frames := crowd.NewAtRate(size, 1, crowdRate), pedestrians.Table(server), 0
	for range size {
		table.Spawn(Pedestrian{})
	}
	step := func(*afterimage.Step) {
		walkers.Step()
		rest := walkers.Walkers
		for _, p := range table.All() {
			w := &rest[0]
			*p = Pedestrian{geom.Vec3{X: float32(w.X), Y: float32(w.Y), Z: float32(w.Z)}, float32(w.Yaw), w.Health, uint8(w.Anim)}
			rest = rest[1:]
		}
	}
	return simulate(server, 1, step, func() any {
		began, moved := time.Now(), 0
		for range 2 {
			frames++
			now = instant(float64(frames) * 1000 / (2 * crowdRate))
			must(client.Update(now))
			for range pedestrians.View(client).Moved() {
				moved++
			}
		}
		return map[string]any{"millis": time.Since(began).Seconds() * 1000, "moved": moved}
	})
}
