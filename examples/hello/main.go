// Command hello runs a server and a client in one process, over real UDP, and prints what the client would draw.
package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/host"
)

// A Ship is a plain struct. Its tag says how it travels.
type Ship struct {
	Pos geom.Vec3 `net:"position,step=0.01"`
}

// The server and the client share these.
var game = afterimage.NewSchema("hello", 20)
var ships = afterimage.Entities[Ship](game)

func main() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	// The server gives each player a ship, and flies it to x = 3.
	server := must(afterimage.NewServer(game, afterimage.ServerConfig{}))
	listener := must(host.Listen(server, host.Config{Addr: "localhost:0"}))
	table := ships.Table(server)
	go listener.Run(ctx, func(step *afterimage.Step) { //nolint:errcheck // the client reports a server that stops
		for peer := range server.Joined() {
			table.SpawnFor(peer, Ship{})
		}
		for _, ship := range table.All() {
			ship.Pos.X = min(ship.Pos.X+3*step.Dt, 3)
		}
	})

	// The client draws 60 frames a second from the server's 20 ticks, until the ship is there.
	client := must(connect.Dial(ctx, listener.URL(), game))
	defer client.Close()
	for now := range time.Tick(time.Second / 60) {
		if err := client.Update(now); err != nil {
			log.Panic(err)
		}
		for _, ship := range ships.View(client).Moved() {
			fmt.Printf("the ship is at x = %.2f\n", ship.Pos.X)
			if ship.Pos.X >= 3 {
				return
			}
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}
