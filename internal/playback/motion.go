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
	st.takeOff(a, t)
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
	if shown < 0 || a.Type.Smoothing.Mode == schema.Snap || !a.leadsToShown(&a.Samples[shown]) {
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

// leadsToShown reports whether no teleport or change of layout lies between a sample and the one shown.
func (a *Actor) leadsToShown(s *replica.Sample) bool {
	return a.sameLayout(s, &a.Shown) && a.Layout(s).Status(a.Row(s)).Teleports() == a.teleports
}

func (a *Actor) sameLayout(s, other *replica.Sample) bool {
	return s.Viewer == other.Viewer || a.cast.Binding.For(s.Viewer) == a.cast.Binding.For(other.Viewer)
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
	from, to := st.sample(a, s), st.sample(a, next)
	a.until, a.nextFrame = float64(to.Tick), next.Frame
	switch turn := float64(st.cadence.Tick(next.Frame - 1)); {
	case !a.sameLayout(s, next) || !pose.Blends(l, a.Type.Smoothing, from, to):
		st.coast(a, i)
	case !next.OnCourse:
		a.course.Join(l, from, to)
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
