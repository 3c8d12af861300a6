package nettest_test

import (
	"fmt"
	"log"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
)

func Example() {
	type Ship struct {
		Pos geom.Vec3 `net:"position,step=0.01"`
	}
	schema := afterimage.NewSchema("arena", 20)
	ships := afterimage.Entities[Ship](schema)
	server, err := afterimage.NewServer(schema, afterimage.ServerConfig{})
	if err != nil {
		log.Fatal(err)
	}

	network := nettest.New(schema, server, nettest.Config{Profile: nettest.Bad, Seed: 1})
	network.Step = func(*afterimage.Step) {
		ship := ships.Table(server).Single()
		ship.Pos.X = min(ship.Pos.X+0.5, 30)
	}
	player, err := network.Join(nil, afterimage.ClientConfig{})
	if err != nil {
		log.Fatal(err)
	}
	if err := network.Settle(); err != nil {
		log.Fatal(err)
	}

	ship, _ := ships.View(player.Client).Single()
	fmt.Println(ship.Pos.X)
	// Output: 30
}
