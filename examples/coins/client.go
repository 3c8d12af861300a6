package main

import (
	"fmt"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

func predict(client *afterimage.Client) {
	afterimage.Predict(runners.View(client), sticks.Outbox(client), run)
}

// frame follows each Update. A real game would draw here, and read the keys.
func frame(client *afterimage.Client) {
	for own, runner := range runners.View(client).Owned() {
		for taken := range takings.Heard(client) {
			if taken.By == own {
				fmt.Printf("I have %d at %.1f\n", runner.Coins, runner.Pos)
			}
		}
		var way geom.Vec2
		for _, coin := range coins.View(client).All() {
			if to := coin.Pos.Sub(runner.Pos); way == (geom.Vec2{}) || to.Length() < way.Length() {
				way = to
			}
		}
		sticks.Outbox(client).Set(Stick{Way: way.Normalize()})
	}
}
