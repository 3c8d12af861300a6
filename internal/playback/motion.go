package playback

import (
	"math"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/pose"
	"github.com/afterimage/afterimage/internal/replica"
	"github.com/afterimage/afterimage/internal/schema"
)

// A correction fades over the gap between the samples that caused it, within these bounds.
const (
	minFade = 100 * time.Millisecond
	maxFade = 600 * time.Millisecond
)

func (st *Stage) draw(a *Actor, t float64, frame int64) error {
	replanned := (a.stale || t >= a.until) && (!a.attachable() || st.retie(a, t, frame))
	jumped := false
	if replanned {
		shown := max(a.Search(frame), 0)
		correct := a.stale && a.projection != nil
		rewritten := a.rewritten
		var err error
		if jumped, err = st.show(a, shown); err != nil {
			return err
		}
		if jumped {
			a.fadeEnd = 0
		} else if correct {
			st.correct(a)
		}
		jumped = jumped || rewritten
		st.plan(a, shown, t)
		a.stale = false
	}

	if now := st.poseAt(a, t); jumped || !slices.Equal(now, a.drawn[:len(now)]) {
		copy(a.drawn, now)
		a.projection.SetPose(a.Value, now)
		st.noteMoved(a)
	}
	a.awake = a.stale || a.Left != 0 || a.nextFrame != math.MaxInt64 || t < a.course.End || t < a.fadeEnd
	return nil
}

// poseAt returns an actor's pose on its present course, in scratch space.
func (st *Stage) poseAt(a *Actor, t float64) []float64 {
	l := a.projection.Layout
	now := st.scratch[:l.PoseLen]
	a.course.At(l, now, t)
	if t < a.fadeEnd {
		pose.Move(l, now, now, a.offset, (a.fadeEnd-t)/(a.fadeEnd-a.fadeStart))
	}
	return now
}

// correct hides the difference between what was last drawn and what would have been, had the news come in time.
func (st *Stage) correct(a *Actor) {
	l, then := a.projection.Layout, st.Time
	shown := a.Search(st.cadence.Frame(int64(math.Floor(then))))
	if shown < 0 || a.Type.Smoothing.Mode == schema.Snap || !a.continues(&a.Samples[shown], &a.Shown) {
		return
	}
	st.plan(a, shown, then)
	should := st.scratch[:l.PoseLen]
	a.course.At(l, should, then)
	offset := st.scratch[l.PoseLen : 2*l.PoseLen]
	pose.Between(l, offset, should, a.drawn, 1)
	if !slices.ContainsFunc(offset, func(d float64) bool { return math.Abs(d) > 1e-9 }) {
		return
	}
	copy(a.offset, offset)
	fade := st.cadence.Ticks(minFade)
	if last := len(a.Samples) - 1; last > 0 && !a.Samples[last].OnCourse {
		gap := float64(st.cadence.Tick(a.Samples[last].Frame) - st.cadence.Tick(a.Samples[last-1].Frame))
		fade = min(max(gap, fade), st.cadence.Ticks(maxFade))
	}
	a.fadeStart, a.fadeEnd = then, then+fade
}

// continues reports whether two samples lie on one path, with no teleport or change of layout between them.
func (a *Actor) continues(from, to *replica.Sample) bool {
	teleports := a.teleports
	if to != &a.Shown {
		teleports = a.Layout(to).Status(a.Row(to)).Teleports()
	}
	sameLayout := from.Viewer == to.Viewer || a.cast.Binding.For(from.Viewer) == a.cast.Binding.For(to.Viewer)
	return sameLayout && a.Layout(from).Status(a.Row(from)).Teleports() == teleports
}

// plan sets the course for a time at which the i-th sample is the latest.
func (st *Stage) plan(a *Actor, i int, t float64) {
	s := &a.Samples[i]
	l := a.Layout(s)
	a.until, a.beforeFrame, a.nextFrame = math.Inf(1), s.Frame, math.MaxInt64
	if i+1 == len(a.Samples) {
		st.coast(a, i)
		return
	}
	next := &a.Samples[i+1]
	to := st.sample(a, next)
	a.until, a.nextFrame = float64(to.Tick), next.Frame
	switch turn := float64(st.cadence.Tick(next.Frame - 1)); {
	case a.Type.Smoothing.Mode == schema.Snap || !a.continues(s, next):
		st.coast(a, i)
	case !next.OnCourse:
		from := st.sample(a, s)
		a.course.Hold(l, from)
		a.course.Steer(l, float64(from.Tick), to)
	case t < turn:
		st.coast(a, i)
		a.until = turn
	default:
		st.coast(a, i)
		a.course.Steer(l, turn, to)
	}
}

func (st *Stage) coast(a *Actor, i int) {
	s := &a.Samples[i]
	var before pose.Sample
	if a.beforeFrame = 0; i > 0 && a.Samples[i-1].Frame >= s.Floor {
		before, a.beforeFrame = st.sample(a, &a.Samples[i-1]), a.Samples[i-1].Frame
	}
	a.course.Coast(a.Layout(s), a.Type.Smoothing, st.cadence.TickRate, before, st.sample(a, s))
}

func (st *Stage) sample(a *Actor, s *replica.Sample) pose.Sample {
	return pose.Sample{Tick: st.cadence.Tick(s.Frame), Row: a.Row(s)}
}
