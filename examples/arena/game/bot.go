package game

import (
	"math/rand/v2"

	"github.com/afterimage/afterimage/geom"
)

// A Bot plays through a client, with what a person would see: it roams, shoots at whoever is nearest, picks up the
// crate in passing, and boasts.
type Bot struct {
	*Player
	random *rand.Rand
	goal   geom.Vec2
	score  uint16
	// When it next does each thing, in render time.
	turnAt, shootAt, grabAt float64
}

// NewBot returns a Bot whose choices follow from a seed.
func NewBot(p *Player, seed uint64) *Bot {
	return &Bot{Player: p, random: rand.New(rand.NewPCG(seed, 0))}
}

// Think steers for one frame.
func (b *Bot) Think() error {
	self := b.Fighter()
	if self == nil {
		return nil
	}
	if b.due(&b.turnAt, 3) {
		b.goal = geom.Vec2{X: b.random.Float32() - 0.5, Y: b.random.Float32() - 0.5}.Scale(HalfWidth)
	}
	stick := Stick{Move: atMostUnit(b.goal.Sub(self.Pos))}
	if enemy, found := b.nearestEnemy(self); found && b.due(&b.shootAt, 0.5) {
		stick.Aim, stick.Launch = enemy, b.random.IntN(4) == 0
		stick.Fire = !stick.Launch
	}
	b.Steer(stick)

	if self.Score > b.score {
		b.score = self.Score
		return b.Say("got one!")
	}
	if crate, ok := Crates.View(b.Client).Single(); ok && crate.Pos.Distance(self.Pos) < Reach && b.due(&b.grabAt, 5) {
		return b.Grab(func(Grip, error) {}) // it plays on either way
	}
	return nil
}

// due reports whether a time has come, and then sets the next, about so many seconds later.
func (b *Bot) due(at *float64, seconds float64) bool {
	now := b.Client.RenderTime()
	if now < *at {
		return false
	}
	*at = now + seconds*TickRate*(0.5+b.random.Float64())
	return true
}
