package interpolate

import (
	"math"
	"slices"

	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/pose"
)

func (ip *Interpolator) draw(e *RenderedEntity, t float64, frame int64) error {
	jumped := false
	if shown, due := ip.nextShown(e, t, frame); due {
		correct, rewritten := e.stale && e.projection != nil, e.rewritten
		var err error
		if jumped, err = ip.show(e, shown); err != nil {
			return err
		}
		if jumped {
			e.fadeEnd = 0
		} else if correct {
			ip.smoothCorrection(e)
		}
		jumped = jumped || rewritten
		ip.plan(e, shown, t)
		e.stale = false
	}

	if now := ip.poseAt(e, t); jumped || !slices.Equal(now, e.drawn[:len(now)]) {
		copy(e.drawn, now)
		e.projection.SetPose(e.Value, now)
		ip.noteMoved(e)
	}
	e.awake = e.stale || e.Left != 0 || e.nextFrame != math.MaxInt64 || t < e.trajectory.End || t < e.fadeEnd ||
		e.handover != nil || e.Shown.Delegated // which the client has yet to take
	ip.tryBatch(e, t)
	return nil
}

// nextShown returns the sample to show at a time, if the entity's trajectory has run out. Samples do not blend across a
// change of parent, of layout or of control, so there it begins a handover. Until a new parent is on screen, the entity
// keeps its trajectory.
func (ip *Interpolator) nextShown(e *RenderedEntity, t float64, frame int64) (i int, due bool) {
	if !e.stale && t < e.until {
		return 0, false
	}
	i = max(e.Search(frame), 0)
	if frame < e.Confirmed {
		// A jump that it made while controlled is not taken back: it waits there.
		if last := e.Search(e.Confirmed); last > i && e.Teleports(&e.Samples[last]) != e.Teleports(&e.Samples[i]) {
			i = last
		}
	}
	s, parent := &e.Samples[i], e.parent
	switch {
	case e.projection == nil || !e.released && e.Teleports(s) == e.teleports && e.sameLayout(s, &e.Shown):
	case e.attachable() && !ip.attach(e, s):
		e.stale = true
		return 0, false
	case e.teleportsAt(s):
		ip.EndHandover(e)
	default:
		ip.beginHandover(e, parent, ip.poseAt(e, t))
	}
	return i, true
}

// teleportsAt reports whether a sample brings a teleport that has not been on screen.
func (e *RenderedEntity) teleportsAt(s *replica.Sample) bool {
	return (e.Teleports(s)-e.teleports)%schema.Reattachment != 0 && s.Frame > e.Confirmed
}

// poseAt returns an entity's pose on its present trajectory, in scratch space.
func (ip *Interpolator) poseAt(e *RenderedEntity, t float64) []float64 {
	l := e.projection.Layout
	now := ip.scratch[:l.PoseLen]
	e.trajectory.At(l, now, t)
	if t < e.fadeEnd {
		pose.Move(l, now, now, e.offset, (e.fadeEnd-t)/(e.fadeEnd-e.fadeStart))
	}
	return now
}

// smoothCorrection hides the difference between what was last drawn and what would have been, had the sample come in time.
func (ip *Interpolator) smoothCorrection(e *RenderedEntity) {
	l, then := e.projection.Layout, ip.Time
	shown := e.Search(ip.cadence.Frame(int64(math.Floor(then))))
	if shown < 0 || e.Type.Smoothing.Mode == schema.Snap {
		return
	}
	if s := &e.Samples[shown]; !e.sameLayout(s, &e.Shown) || e.Teleports(s) != e.teleports {
		return // nothing is smoothed across a teleport or a change of layout
	}
	ip.plan(e, shown, then)
	should := ip.scratch[:l.PoseLen]
	e.trajectory.At(l, should, then)
	offset := ip.scratch[l.PoseLen : 2*l.PoseLen]
	pose.Between(l, offset, should, e.drawn, 1)
	if !slices.ContainsFunc(offset, func(d float64) bool { return math.Abs(d) > 1e-9 }) {
		return
	}
	copy(e.offset, offset)
	fade := ip.cadence.Ticks(pose.MinFade)
	if last := len(e.Samples) - 1; last > 0 {
		gap := float64(ip.cadence.Tick(e.Samples[last].Frame) - ip.cadence.Tick(onsetFrame(e, last)))
		fade = min(max(gap, fade), ip.cadence.Ticks(pose.MaxFade))
	}
	e.fadeStart, e.fadeEnd = then, then+fade
}

// onsetFrame returns the frame from which an entity heads for its i-th sample, which is not its first.
func onsetFrame(e *RenderedEntity, i int) int64 {
	s, before := &e.Samples[i], e.Samples[i-1].Frame
	if s.Onset == 0 {
		return before
	}
	return max(s.Frame-int64(s.Onset), before)
}

func (e *RenderedEntity) sameLayout(s, other *replica.Sample) bool {
	return s.Viewer == other.Viewer || e.view.Binding.For(s.Viewer) == e.view.Binding.For(other.Viewer)
}

// plan sets the trajectory for a time at which the i-th sample is the latest.
func (ip *Interpolator) plan(e *RenderedEntity, i int, t float64) {
	s := &e.Samples[i]
	leg := pose.Leg{Before: ip.sampleBefore(e.Entity, i), From: ip.sample(e.Entity, s)}
	e.beforeFrame, e.nextFrame = s.Frame, math.MaxInt64
	end := math.Inf(1)
	if i+1 < len(e.Samples) {
		next := &e.Samples[i+1]
		e.nextFrame, end = next.Frame, float64(ip.cadence.Tick(next.Frame))
		if e.sameLayout(s, next) {
			leg.To = ip.sample(e.Entity, next)
		}
		if next.Onset != 0 {
			leg.Turn = ip.cadence.Tick(onsetFrame(e, i+1))
		}
	}
	until, coasts := e.trajectory.Follow(e.Layout(s), e.Type.Smoothing, ip.cadence.TickRate, &leg, t)
	e.until = min(until, end)
	if coasts && leg.Before.Row != nil {
		e.beforeFrame = e.Samples[i-1].Frame
	} else if coasts {
		e.beforeFrame = 0
	}
}

// sampleBefore returns the sample that gives the i-th its velocity, if there is one.
func (ip *Interpolator) sampleBefore(src *replica.Entity, i int) pose.Sample {
	if i == 0 || src.Samples[i-1].Frame < src.Samples[i].OldestBaseline {
		return pose.Sample{}
	}
	return ip.sample(src, &src.Samples[i-1])
}

func (ip *Interpolator) sample(src *replica.Entity, s *replica.Sample) pose.Sample {
	return pose.Sample{Tick: ip.cadence.Tick(s.Frame), Row: src.Row(s)}
}
