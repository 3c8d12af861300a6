package schedule

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/afterimage/afterimage/internal/clock"
	"github.com/afterimage/afterimage/internal/history"
	"github.com/afterimage/afterimage/internal/pose"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/world"
)

// An Error is how a client's picture of an entity differs from the truth.
type Error struct {
	Distance, Radians float64
	// Exact is set if something differs that no tolerance covers, and Missing if the client has no picture at all.
	Exact, Missing bool
}

// settleSeconds is how long an entity may rest within the tolerance before its exact place is sent. Without the
// wait, one that shuffles along would be sent at every pause.
const settleSeconds = 0.5

// A Critic runs a client's own extrapolation. Each goroutine needs its own.
type Critic struct {
	memory []float64
	// recent holds a few judgements of each entity, since clients that have long seen it hold the same samples.
	recent []judgement
}

type judgement struct {
	question
	Error
}

type question struct {
	copy                *world.Copy
	frame, sent, before int64
}

const judgementsEach, maxJudgements = 4, 1 << 16

// Judge compares an entity's present state with what a client draws from its samples at the frames sent and before.
// before is 0 if there is no such sample.
func (cr *Critic) Judge(w *world.World, index int32, c *world.Copy, frame, sent, before int64) Error {
	if want := min(judgementsEach<<bits.Len(uint(w.Capacity()-1)), maxJudgements); want > len(cr.recent) {
		cr.recent = make([]judgement, want)
	}
	j := &cr.recent[(int(index)*judgementsEach+int(sent%judgementsEach))&(len(cr.recent)-1)]
	if q := (question{c, frame, sent, before}); j.question != q {
		*j = judgement{q, cr.judge(w.At(index).Kind, c, w.Config().Cadence, frame, sent, before)}
	}
	return j.Error
}

func (cr *Critic) judge(k *world.Kind, c *world.Copy, cadence clock.Cadence, frame, sent, before int64) Error {
	l, shown := c.Form.Layout, c.At(sent)
	if shown == history.Lost {
		return Error{Exact: true}
	}
	was, is := c.Row(shown), c.Row(c.Newest())
	var earlier pose.Sample
	if before > 0 && !l.Status(was).Resting() {
		version := c.At(before)
		if version == history.Lost {
			return Error{Exact: true}
		}
		earlier = pose.Sample{Tick: cadence.Tick(before), Row: c.Row(version)}
	}

	n := l.PoseLen
	cr.memory = slices.Grow(cr.memory[:0], 4*n)[:4*n]
	drawn, truth := cr.memory[:n], cr.memory[n:2*n]
	var course pose.Course
	course.Use(cr.memory[2*n:])
	course.Coast(l, k.Type.Smoothing, cadence.TickRate, earlier, pose.Sample{Tick: cadence.Tick(sent), Row: was})
	course.At(l, drawn, float64(cadence.Tick(frame)))
	l.Pose(is, truth)

	var e Error
	e.Distance, e.Radians = pose.Gap(l, drawn, truth)
	settled := l.Status(is).Resting() && float64(frame-c.Changed) >= settleSeconds*float64(cadence.SendRate)
	e.Exact = settled || differsExactly(l, was, is) ||
		!slices.EqualFunc(c.Blobs(shown), c.Blobs(c.Newest()), bytes.Equal)
	return e
}

// differsExactly compares what has no unit that a tolerance could be stated in.
func differsExactly(l *schema.Layout, was, is []int32) bool {
	if l.Status(was).Teleports() != l.Status(is).Teleports() {
		return true
	}
	for i := range l.Motions {
		m := &l.Motions[i]
		covered := m.Shape != schema.Linear || i == l.Position || i == l.Velocity
		if !covered && !slices.Equal(was[m.Lane:][:m.Lanes], is[m.Lane:][:m.Lanes]) {
			return true
		}
	}
	return !slices.Equal(was[l.MotionLanes:len(l.Lanes)], is[l.MotionLanes:len(l.Lanes)])
}
