package interpolate

import (
	"math"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/pose"
)

// A correction fades over the gap between the samples that caused it, within these bounds.
const (
	minFade = 100 * time.Millisecond
	maxFade = 600 * time.Millisecond
)

func (ip *Interpolator) draw(a *RenderedEntity, t float64, frame int64) error {
	replanned := (a.stale || t >= a.until) && (!a.attachable() || ip.retie(a, t, frame))
	jumped := false
	if replanned {
		shown := max(a.Search(frame), 0)
		correct := a.stale && a.projection != nil
		rewritten := a.rewritten
		var err error
		if jumped, err = ip.show(a, shown); err != nil {
			return err
		}
		if jumped {
			a.fadeEnd = 0
		} else if correct {
			ip.correct(a)
		}
		jumped = jumped || rewritten
		ip.plan(a, shown, t)
		a.stale = false
	}

	if now := ip.poseAt(a, t); jumped || !slices.Equal(now, a.drawn[:len(now)]) {
		copy(a.drawn, now)
		a.projection.SetPose(a.Value, now)
		ip.noteMoved(a)
	}
	a.awake = a.stale || a.Left != 0 || a.nextFrame != math.MaxInt64 || t < a.course.End || t < a.fadeEnd
	ip.takeOff(a, t)
	return nil
}

// poseAt returns an actor's pose on its present course, in scratch space.
func (ip *Interpolator) poseAt(a *RenderedEntity, t float64) []float64 {
	l := a.projection.Layout
	now := ip.scratch[:l.PoseLen]
	a.course.At(l, now, t)
	if t < a.fadeEnd {
		pose.Move(l, now, now, a.offset, (a.fadeEnd-t)/(a.fadeEnd-a.fadeStart))
	}
	return now
}

// correct hides the difference between what was last drawn and what would have been, had the news come in time.
func (ip *Interpolator) correct(a *RenderedEntity) {
	l, then := a.projection.Layout, ip.Time
	shown := a.Search(ip.cadence.Frame(int64(math.Floor(then))))
	if shown < 0 || a.Type.Smoothing.Mode == schema.Snap || !a.leadsToShown(&a.Samples[shown]) {
		return
	}
	ip.plan(a, shown, then)
	should := ip.scratch[:l.PoseLen]
	a.course.At(l, should, then)
	offset := ip.scratch[l.PoseLen : 2*l.PoseLen]
	pose.Between(l, offset, should, a.drawn, 1)
	if !slices.ContainsFunc(offset, func(d float64) bool { return math.Abs(d) > 1e-9 }) {
		return
	}
	copy(a.offset, offset)
	fade := ip.cadence.Ticks(minFade)
	if last := len(a.Samples) - 1; last > 0 && !a.Samples[last].OnCourse {
		gap := float64(ip.cadence.Tick(a.Samples[last].Frame) - ip.cadence.Tick(a.Samples[last-1].Frame))
		fade = min(max(gap, fade), ip.cadence.Ticks(maxFade))
	}
	a.fadeStart, a.fadeEnd = then, then+fade
}

// leadsToShown reports whether no teleport or change of layout lies between a sample and the one shown.
func (a *RenderedEntity) leadsToShown(s *replica.Sample) bool {
	return a.sameLayout(s, &a.Shown) && a.Layout(s).Status(a.Row(s)).Teleports() == a.teleports
}

func (a *RenderedEntity) sameLayout(s, other *replica.Sample) bool {
	return s.Viewer == other.Viewer || a.view.Binding.For(s.Viewer) == a.view.Binding.For(other.Viewer)
}

// plan sets the course for a time at which the i-th sample is the latest.
func (ip *Interpolator) plan(a *RenderedEntity, i int, t float64) {
	s := &a.Samples[i]
	l := a.Layout(s)
	a.until, a.beforeFrame, a.nextFrame = math.Inf(1), s.Frame, math.MaxInt64
	if i+1 == len(a.Samples) {
		ip.coast(a, i)
		return
	}
	next := &a.Samples[i+1]
	from, to := ip.sample(a, s), ip.sample(a, next)
	a.until, a.nextFrame = float64(to.Tick), next.Frame
	switch turn := float64(ip.cadence.Tick(next.Frame - 1)); {
	case !a.sameLayout(s, next) || !pose.Blends(l, a.Type.Smoothing, from, to):
		ip.coast(a, i)
	case !next.OnCourse:
		a.course.Join(l, from, to)
	case t < turn:
		ip.coast(a, i)
		a.until = turn
	default:
		ip.coast(a, i)
		a.course.Steer(l, turn, to)
	}
}

func (ip *Interpolator) coast(a *RenderedEntity, i int) {
	s := &a.Samples[i]
	var before pose.Sample
	if a.beforeFrame = 0; i > 0 && a.Samples[i-1].Frame >= s.OldestBaseline {
		before, a.beforeFrame = ip.sample(a, &a.Samples[i-1]), a.Samples[i-1].Frame
	}
	a.course.Coast(a.Layout(s), a.Type.Smoothing, ip.cadence.TickRate, before, ip.sample(a, s))
}

func (ip *Interpolator) sample(a *RenderedEntity, s *replica.Sample) pose.Sample {
	return pose.Sample{Tick: ip.cadence.Tick(s.Frame), Row: a.Row(s)}
}
