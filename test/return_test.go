package test

import (
	"testing"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
)

// A Rider's departure waits for its reliable field.
type Rider struct {
	Mount  afterimage.Entity `net:"parent"`
	Pos    geom.Vec3         `net:"position,step=0.01"`
	Stage  uint8             `net:"reliable"`
	Friend afterimage.Entity
}

// blink hides an entity from a player every few ticks, and shows it again.
func blink(g *game[Rider], p *player[Rider], e afterimage.Entity) {
	g.network.Step = func(s *afterimage.Step) {
		if g.edit(e).Stage++; s.Tick%7 == 0 {
			p.Peer().Hide(e)
		} else {
			p.Peer().ResetVisibility(e)
		}
	}
}

func TestReturningEntityWaitsForItsFormerSelf(t *testing.T) {
	t.Parallel()
	for _, profile := range []nettest.Profile{nettest.Perfect, {RoundTrip: 60 * ms, Loss: 0.3}} {
		g := newGame[Rider](t, setup{profile: profile})
		p, e, spawns := g.joinWith(afterimage.ClientConfig{Delay: 500 * ms}), g.Spawn(Rider{}), 0
		check(t, g.Delegate(e, p.Peer(), nil)) // so that it is shown at once, ahead of the render time
		p.OnFrame = func() {
			between(t, "riders on screen", p.Len(), 0, 1)
			for range p.Spawned() {
				spawns++
			}
		}
		blink(g, p, e)
		g.run(20 * second)
		g.settle()
		between(t, "spawns", spawns, 5, 60)
	}
}

func TestChildWithReliableFieldsLeavesWithItsParentAndReturnsAlone(t *testing.T) {
	g := newGame[Rider](t, setup{})
	p, mount := g.join(), g.Spawn(Rider{})
	rider := g.Spawn(Rider{Mount: mount})
	g.SetZones(rider, "elsewhere")
	p.Peer().Show(rider)
	g.settle()
	p.Peer().Hide(mount)
	g.settle()
	equal(t, "entities on screen", p.Len(), 0)
	g.Detach(rider)
	g.settle()
	equal(t, "the rider is back", p.find(rider) != nil, true)
}

func TestDelegatedEntityFollowsItsTargetInAndOutOfView(t *testing.T) {
	g := newGame[Rider](t, setup{profile: nettest.Clean})
	p, friend := g.join(), g.Spawn(Rider{})
	e := g.Spawn(Rider{Friend: friend})
	check(t, g.Delegate(e, p.Peer(), nil))
	for _, change := range []func(afterimage.Entity){p.Peer().Show, p.Peer().Hide, p.Peer().Show} {
		change(friend)
		g.run(second)
		equal(t, "friend", p.find(e).Friend, p.nameOf(friend))
	}
}

func TestHiddenChildDoesNotEndItsParentsHysteresis(t *testing.T) {
	g := newGame[Rider](t, setup{server: afterimage.ServerConfig{ViewRadius: 100}})
	p, mount := g.join(), g.Spawn(Rider{})
	for _, x := range []float32{99, 101, 99} {
		g.edit(mount).Pos.X = x
		g.run(200 * ms)
	}
	spy := g.Spawn(Rider{Mount: mount})
	g.SetPrivate(spy, true)
	g.SetAlwaysVisible(spy, true)
	g.run(500 * ms)
	equal(t, "entities on screen", p.Len(), 0)
}
