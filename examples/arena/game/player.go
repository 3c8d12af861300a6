package game

import (
	"errors"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

// A Player is a client's side of the game. Call Steer before each of the client's updates, and draw its views after.
type Player struct {
	Client *afterimage.Client
	// OwnCarOnly leaves other cars out of the prediction, to show what predicting them is worth.
	OwnCarOnly bool
}

// NewPlayer has a client predict its fighter, its rockets and the cars.
func NewPlayer(client *afterimage.Client) *Player {
	p, sticks := &Player{Client: client}, Sticks.Outbox(client)
	run := func(s *afterimage.Step, e afterimage.Entity, f *Fighter, in Stick) { stepFighter(s, e, f, in) }
	afterimage.Predict(Fighters.View(client), sticks, run)
	afterimage.Predict(Rockets.View(client), sticks, stepRocket)
	Cars.View(client).Simulate(func(afterimage.Entity, *Car) bool { return !p.OwnCarOnly })
	client.PredictWorld(stepCars, nil)
	return p
}

// Fighter returns the player's own fighter, or nil while it has none.
func (p *Player) Fighter() *Fighter {
	for _, f := range Fighters.View(p.Client).Owned() {
		return f
	}
	return nil
}

// Steer gives the player's input, and drags any crate that it holds.
func (p *Player) Steer(stick Stick) {
	Sticks.Outbox(p.Client).Set(stick)
	if f := p.Fighter(); f != nil {
		for _, crate := range Crates.View(p.Client).Delegated() {
			crate.Pos = f.Pos.Add(atMostUnit(crate.Pos.Sub(f.Pos)))
		}
	}
}

// Grab asks to pick up the crate, or to let go of it.
func (p *Player) Grab(done func(Grip, error)) error {
	for e := range Crates.View(p.Client).All() {
		return Grabs.Ask(p.Client, Grab{e}, 5*time.Second, done)
	}
	return errors.New("no crate is in view")
}

// Say sends a line of chat.
func (p *Player) Say(text string) error { return Chat.Tell(p.Client, Line{Text: text}) }

// nearestEnemy returns where the nearest other fighter is drawn.
func (p *Player) nearestEnemy(self *Fighter) (pos geom.Vec2, found bool) {
	for _, f := range Fighters.View(p.Client).All() {
		if f != self && (!found || f.Pos.Distance(self.Pos) < pos.Distance(self.Pos)) {
			pos, found = f.Pos, true
		}
	}
	return pos, found
}
