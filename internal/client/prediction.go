package client

import (
	"unsafe"

	"github.com/afterimage/afterimage/internal/client/interpolate"
	"github.com/afterimage/afterimage/internal/client/predict"
	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/schema"
)

// Physics is the public interface of that name.
type Physics interface {
	Save(tick int64)
	Restore(tick int64)
}

// Predict adds a step to those that run for each predicted tick. physics may be nil.
func (c *Client) Predict(step func(clock.Step), physics Physics) {
	c.systems = append(c.systems, step)
	if physics != nil {
		c.physics = append(c.physics, physics)
	}
}

// StepTick returns the tick that prediction is running.
func (c *Client) StepTick() int64 { return c.stepTick }

func (c *Client) owns(e uint64) bool {
	found := c.interpolator.Find(e)
	return found != nil && found.Shown.Viewer == schema.Owner
}

// simulation adapts a Client to predict.Simulation.
type simulation struct{ *Client }

func (c simulation) Step(tick int64, pass predict.Pass) {
	step := c.cadence.Step(tick, c.Paused())
	step.Replay, c.stepTick = pass != predict.First, tick
	for _, system := range c.systems {
		system(step)
	}
}

func (c simulation) Save(tick int64) {
	for _, p := range c.physics {
		p.Save(tick)
	}
}

func (c simulation) Restore(tick int64) {
	for _, p := range c.physics {
		p.Restore(tick)
	}
}

func (c simulation) Awaits(tick, frame int64) bool { return c.recorder.Awaits(tick, frame) }

func (c simulation) Delegate(e *interpolate.RenderedEntity, i int) error {
	return c.beginGrant(c.addDelegation(e), i, true)
}

// Teleport marks a predicted entity's move in the tick being run as a jump.
func (c *Client) Teleport(e uint64) {
	if found := c.interpolator.Find(e); found != nil && c.predictor.Sets[found.Type.Index] != nil {
		if m := c.predictor.Sets[found.Type.Index].Find(found); m != nil {
			m.Teleport()
		}
	}
}

// StartPredicting adds the client's own entities of the type to what is predicted.
func (v *View) StartPredicting() *predict.TypeSet {
	if v.of.Type.Prediction == schema.PredictedByNone {
		panic("afterimage: to predict " + v.of.Type.Name + ", set Prediction in its EntityConfig")
	}
	if v.Predicted() == nil {
		v.client.predictor.Sets[v.of.Index] = &predict.TypeSet{View: v.drawn, Type: v.client.replica.Types[v.of.Index]}
	}
	return v.Predicted()
}

// Predicted returns what is predicted of the type, or nil.
func (v *View) Predicted() *predict.TypeSet { return v.client.predictor.Sets[v.of.Index] }

// InStep returns an entity's value as predicted or, if it is not, as drawn. It returns nil if the step cannot see it.
func (v *View) InStep(e uint64) unsafe.Pointer {
	if found, set := v.find(e), v.Predicted(); found != nil && found.Controlled() && set != nil {
		if m := set.Find(found); m != nil && m.Active() {
			return m.Sim
		} else if m != nil {
			return nil
		}
	}
	return v.Get(e)
}

// SpawnBy predicts a spawn for the owner of another entity. It returns 0 if that is left to the server.
func (v *View) SpawnBy(by uint64, fill func(value unsafe.Pointer)) uint64 {
	if v.Predicted() == nil || !v.client.owns(by) {
		return 0
	}
	m, isNew := v.client.predictor.Spawn(v.Predicted())
	if m == nil {
		return 0
	}
	fill(m.Sim)
	if isNew {
		fill(m.Value)
	}
	return m.ID
}
