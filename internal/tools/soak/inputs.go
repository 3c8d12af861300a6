package soak

import (
	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

// A stick is a player's input. Shot numbers its presses.
type stick struct {
	X, Opposite int8
	Fire        bool `net:"press"`
	Shot        uint16
	Zoom        uint8 `net:"max=3,default=2"`
}

const defaultZoom, givenZoom = 2, 3

// A spark is what a press spawns, on the server and in a prediction. It lasts sparkTicks.
type spark struct {
	Pos geom.Vec3 `net:"position,step=0.01"`
	Age uint8
}

const sparkTicks = 6

// steer is the step that server and client share.
func (v *release) steer(step *afterimage.Step, e afterimage.Entity, s *state, in stick) {
	s.Pos.X += float32(in.X) * step.Dt
	if in.Fire {
		v.sparks.In(step).Spawn(e, spark{Pos: s.Pos})
	}
}

func (g *game) predict(own *release, c *afterimage.Client) {
	own.sparks.View(c).Simulate(nil)
	for i, k := range g.types {
		if k.config.Prediction != afterimage.NotPredicted {
			afterimage.Predict(own.kinds[i].View(c), own.sticks.Outbox(c), own.steer)
		}
	}
}

// giveInput is a player's part in one frame. It presses again only once the last press has run, so that none merge.
func (p *player) giveInput() {
	g, r := p.game, p.rng
	if !g.faulty || r.oneIn(10) {
		p.held.X = 0
	} else if r.oneIn(10) {
		p.held.X = int8(r.IntN(11) - 5)
	}
	p.held.Fire = g.faulty && p.pressesRun == p.presses && r.oneIn(8)
	if p.held.Fire {
		p.presses++
	}
	p.held.Opposite, p.held.Shot, p.held.Zoom = -p.held.X, p.presses, givenZoom
	p.own.sticks.Outbox(p.Client).Set(p.held)
	if g.faulty {
		for _, view := range p.views {
			for _, s := range view.Delegated() {
				s.Pos = s.Pos.Add(r.point(1))
			}
		}
	}
}

func (g *game) applyInputs(step *afterimage.Step) {
	inbox := g.sticks.In(step)
	for _, p := range g.players {
		if p.joined && !p.left {
			p.checkInput(inbox.From(p.Peer()))
		}
	}
	for _, ent := range g.alive {
		if ent.owner == nil || ent.kind.config.Prediction == afterimage.NotPredicted {
			continue
		}
		if in := inbox.For(ent.id).Value; in.X != 0 || in.Fire {
			g.steer(step, ent.id, ent.edit(), in)
		}
	}
	for e, s := range g.sparks.Table(g.server).All() {
		s.Age++
		if s.Age == sparkTicks {
			g.server.Destroy(e)
		}
	}
}

func (p *player) checkInput(in afterimage.Input[stick]) {
	g := p.game
	if in.Value.X != -in.Value.Opposite || in.ViewTime > float64(g.tick) {
		g.fail(Truth, "the server took an input that no player gave: %+v", in)
	}
	if !in.Value.Fire {
		return
	}
	p.pressesRun++
	if in.Value.Shot != p.pressesRun {
		g.fail(Delivery, "press %d ran when %d was due", in.Value.Shot, p.pressesRun)
	}
	if in.Value.Zoom != p.own.zoom {
		g.fail(Truth, "a press came with zoom %d, and not %d", in.Value.Zoom, p.own.zoom)
	}
	g.stats.Presses++
}
