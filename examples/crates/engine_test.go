package main

import (
	"slices"
	"testing"

	"github.com/afterimage/afterimage/geom"
)

// push has the first body drive into the others for some ticks, and returns where they all end.
func push(physics *engine, bodies []Body, ticks int) []Body {
	bodies = slices.Clone(bodies)
	for range ticks {
		physics.addPlayer(&bodies[0], geom.Vec2{Y: 1})
		for i := range bodies[1:] {
			physics.addCrate(&bodies[1+i])
		}
		physics.step(1.0 / 30)
	}
	return bodies
}

func TestTheEngineKeepsNothingBetweenTicks(t *testing.T) {
	pile := []Body{{Pos: geom.Vec2{X: 1.3, Y: -2}}}
	for i := range 12 {
		pile = append(pile, Body{Pos: geom.Vec2{X: float32(i%3) + 0.3*float32(i/3), Y: float32(i / 3)}})
	}
	used := newEngine()
	midway := push(used, pile, 30)
	want := push(used, midway, 30)
	if !midway[len(pile)-2].moving() {
		t.Fatal("the push has not reached the last row")
	}
	if got := push(used, midway, 30); !slices.Equal(got, want) {
		t.Errorf("a replay gives\n%v, not\n%v", got, want)
	}
	if got := push(newEngine(), midway, 30); !slices.Equal(got, want) {
		t.Errorf("a new engine gives\n%v, not\n%v", got, want)
	}
}
