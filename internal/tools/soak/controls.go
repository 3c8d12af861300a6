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
}

// A spark is what a press spawns, on the server and in a prediction. It soon goes out.
type spark struct {
	Pos geom.Vec3 `net:"position,step=0.01"`
	Age uint8
}

const sparkTicks = 6

type controls struct {
	sticks afterimage.InputType[stick]
	sparks afterimage.EntityType[spark]
}

func declareControls(s *afterimage.Schema) controls {
	return controls{
		afterimage.Inputs[stick](s),
		afterimage.Entities[spark](s, afterimage.EntityConfig{Prediction: afterimage.PredictedByOwner}),
	}
}

// hands is what a player has pressed, and how much of that the server has run.
type hands struct {
	held       stick
	fired, run uint16
}

// steer is the step that server and client share.
func (c controls) steer(step *afterimage.Step, e afterimage.Entity, s *state, in stick) {
	s.Pos.X += float32(in.X) * step.Dt
	if in.Fire {
		c.sparks.In(step).Spawn(e, spark{Pos: s.Pos})
	}
}

func (g *game) predict(c *afterimage.Client) {
	g.sparks.View(c).Simulate(nil)
	for _, k := range g.kinds {
		if k.config.Prediction != afterimage.NotPredicted {
			afterimage.Predict(k.View(c), g.sticks.Outbox(c), g.steer)
		}
	}
}

// play is a player's part in one frame. It presses again only once the last press has run, so that none merge.
func (p *player) play() {
	g, d := p.game, p.dice
	if !g.stormy || d.oneIn(10) {
		p.held.X = 0
	} else if d.oneIn(10) {
		p.held.X = int8(d.IntN(11) - 5)
	}
	if p.held.Fire = g.stormy && p.run == p.fired && d.oneIn(8); p.held.Fire {
		p.fired++
	}
	p.held.Opposite, p.held.Shot = -p.held.X, p.fired
	g.sticks.Outbox(p.Client).Set(p.held)
	if g.stormy {
		for _, cast := range p.casts {
			for _, s := range cast.Delegated() {
				s.Pos = s.Pos.Add(d.point(1))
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
	for _, t := range g.alive {
		if t.owner == nil || t.kind.config.Prediction == afterimage.NotPredicted {
			continue
		}
		if in := inbox.For(t.id).Value; in.X != 0 || in.Fire {
			g.steer(step, t.id, t.edit(), in)
		}
	}
	for e, s := range g.sparks.Table(g.server).All() {
		if s.Age++; s.Age == sparkTicks {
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
	if p.run++; in.Value.Shot != p.run {
		g.fail(Delivery, "press %d ran when %d was due", in.Value.Shot, p.run)
	}
	g.tally.Presses++
}

func (p *player) missingPress() string {
	if p.run != p.fired {
		return "a press has not run"
	}
	return ""
}
