package client

import (
	"time"

	"github.com/afterimage/afterimage/internal/client/interpolate"
	"github.com/afterimage/afterimage/internal/client/predict"
	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/protocol/wire"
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

func (c simulation) Request(m *wire.Message) {
	c.uplink.Out[wire.FieldStream].PushParts(m.AppendHead(nil), m.Body)
}

func (c simulation) Mispredicted(m wire.Misprediction) {
	c.report.last, c.report.due = m, true
	c.config.Logger.Debug("afterimage: a prediction was wrong", "misprediction", m)
}

// reportGap is the least time between two reports to the server.
const reportGap = 500 * time.Millisecond

// A report is the last misprediction, for the server's stats and inspector.
type report struct {
	last   wire.Misprediction
	due    bool
	sentAt time.Time
}

func (c *Client) reportMisprediction(now time.Time) {
	if r := &c.report; r.due && now.Sub(r.sentAt) >= reportGap {
		r.due, r.sentAt = false, now
		simulation{c}.Request(&wire.Message{Type: wire.Mispredicted, Body: r.last.Append(nil, c.predictor.Stats.Corrections)})
	}
}

// StartPredicting adds the client's own entities of the type to what is predicted.
func (v *View) StartPredicting() *predict.TypeSet {
	if v.of.Type.Prediction == schema.PredictedByNone {
		panic("afterimage: to predict " + v.of.Type.Name + ", set Prediction in its EntityConfig")
	}
	if v.predicted == nil {
		v.predicted = &predict.TypeSet{View: v.drawn}
		if v.index != absent {
			v.predicted.Type, v.client.predictor.Sets[v.index] = v.client.replica.Types[v.index], v.predicted
		}
	}
	return v.predicted
}
