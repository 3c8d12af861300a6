package main

import (
	"log"
	"math/rand/v2"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

func newServer() (*afterimage.Server, error) {
	return afterimage.NewServer(game, afterimage.ServerConfig{ViewRadius: 30})
}

// tick is the server's step.
func tick(step *afterimage.Step) {
	server := step.Server()
	for peer := range server.Joined() {
		runners.Table(server).SpawnFor(peer, Runner{})
	}
	for coins.Table(server).Len() < 100 {
		coins.Table(server).Spawn(Coin{Pos: geom.Vec2{X: 60*rand.Float32() - 30, Y: 60*rand.Float32() - 30}})
	}
	for e, runner := range runners.Table(server).All() {
		run(step, e, runner, sticks.In(step).For(e).Value)
		for taken, coin := range coins.Table(server).All() {
			if coin.Pos.Distance(runner.Pos) < 1 {
				server.Destroy(taken)
				runner.Coins++
				if err := takings.Send(server.ViewersOf(e), Taken{By: e}); err != nil {
					log.Print(err)
				}
			}
		}
	}
}
