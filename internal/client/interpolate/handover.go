package interpolate

import (
	"math"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/schema/pose"
)

const (
	// An entity makes up an offset by moving this much faster or slower than it otherwise would.
	catchUp = 0.5
	// One that is ahead, and has stopped, waits this much longer than the lead for its motion to go on.
	extraPatience = 400 * time.Millisecond
)

// A handover hides a change in what moves an entity: the timeline, prediction, the game, or a parent. The entity starts
// from where it was on screen, and that offset shrinks to nothing.
//
// What a client controls is ahead of the render time, so on its way back to the timeline it is ahead of where it should
// be. Fading that out in a set time would move it backwards. So the offset then shrinks only as the entity moves.
type handover struct {
	entity     *RenderedEntity
	projection *bind.Projection // the form of pose and offset
	// lead is the ticks between the two timelines, or 0 if they are the same.
	lead float64

	// It is pending until the end of its first Draw, and holds where the entity would have been without the change.
	pending bool
	pose    []float64
	parent  *RenderedEntity
	world   pose.Transform

	offset []float64
	share  float64 // of the offset that is left
	// In the world: the entity's last position without the offset, its latest moves, and the whole offset.
	position, heading, shift vector
	waited                   float64
}

type vector [3]float64

func (v vector) add(w vector) vector    { return vector{v[0] + w[0], v[1] + w[1], v[2] + w[2]} }
func (v vector) sub(w vector) vector    { return v.add(w.scale(-1)) }
func (v vector) scale(s float64) vector { return vector{s * v[0], s * v[1], s * v[2]} }
func (v vector) dot(w vector) float64   { return v[0]*w[0] + v[1]*w[1] + v[2]*w[2] }
func (v vector) length() float64        { return math.Sqrt(v.dot(v)) }

// HandingOver reports whether the next Draw will hide a jump of the entity's pose.
func (e *RenderedEntity) HandingOver() bool { return e.handover != nil && e.handover.pending }

// beginHandover notes where an entity would be without a change: at a pose within a parent.
func (ip *Interpolator) beginHandover(e, parent *RenderedEntity, at []float64) {
	h, lead := e.handover, 0.0
	if e.released || e.carriedByControl() || parent.carriedByControl() {
		lead = ip.Lead
	}
	if h == nil {
		if lead == 0 && e.Type.Smoothing.Mode == schema.Snap {
			return
		}
		h = &handover{entity: e}
		e.handover, ip.handovers = h, append(ip.handovers, h)
	}
	h.lead = max(h.lead, lead)
	if h.pending {
		return
	}
	h.pending, h.parent, h.pose = true, parent, append(h.pose[:0], at...)
	if h.share > 0 {
		pose.Move(e.projection.Layout, h.pose, h.pose, h.offset, h.share)
	}
	h.projection = e.projection
}

// carriedByControl reports whether an entity or an ancestor is controlled.
func (e *RenderedEntity) carriedByControl() bool {
	for depth := 0; e != nil && depth <= schema.MaxAncestors; depth, e = depth+1, e.parent {
		if e.controlled {
			return true
		}
	}
	return false
}

// EndHandover lets an entity jump to where it should be.
func (ip *Interpolator) EndHandover(e *RenderedEntity) {
	if e.handover != nil {
		e.handover = nil
		e.projection.SetPose(e.Value, e.drawn)
		ip.noteMoved(e)
	}
}

// KeepPose ends a pending handover by making the pose on screen the entity's own.
func (ip *Interpolator) KeepPose(e *RenderedEntity) {
	e.handover.world = e.world(true)
	e.handover.startPose(e.Drawn())
	ip.EndHandover(e)
}

// startPose sets those of a pose's motions that were on screen before a pending handover, within the present parent.
func (h *handover) startPose(at []float64) {
	e := h.entity
	e.projection.CopyPose(at, h.projection, h.pose)
	if e.attachable() {
		h.world.Within(e.parent.World()).Into(e.projection.Layout, at)
	}
}

// drawHandovers adds the offsets to what has been drawn, parents first.
func (ip *Interpolator) drawHandovers(elapsed float64) {
	ip.handovers = slices.DeleteFunc(ip.handovers, func(h *handover) bool { return h.entity.handover != h || h.entity.gone })
	slices.SortStableFunc(ip.handovers, func(a, b *handover) int { return a.entity.depth() - b.entity.depth() })
	for _, h := range ip.handovers {
		if !h.pending {
			ip.shrink(h, elapsed)
			ip.drawOffset(h)
		}
	}
	for _, h := range ip.handovers {
		if h.pending {
			h.world = h.entity.world(true)
		}
	}
	for _, h := range ip.handovers {
		if h.pending {
			ip.measure(h)
		}
	}
}

// measure works out the offset of a pending handover, and draws it.
func (ip *Interpolator) measure(h *handover) {
	e := h.entity
	l, start := e.projection.Layout, slices.Clone(e.Drawn())
	h.startPose(start)
	h.offset = slices.Grow(h.offset[:0], l.PoseLen)[:l.PoseLen]
	pose.Between(l, h.offset, e.drawn, start, 1)
	h.pending, h.projection, h.parent, h.share, h.waited = false, e.projection, nil, 1, 0
	h.position = e.positionWithoutOffset()
	// It may be pausing already, as a delegated entity does until its holder has heard of the change.
	newest, earlier := ip.replica.NewestFrame(), ip.cadence.Frame(int64(ip.Time))-2
	h.heading = ip.sampledPosition(e.Entity, newest).sub(ip.sampledPosition(e.Entity, earlier))
	ip.drawOffset(h)
	h.shift = vector(e.World().Position()).sub(h.position)
	if h.lead > 0 && h.heading == (vector{}) && !e.controlled {
		h.heading = h.shift // only this client has seen it move
	}
	if h.lead == 0 && h.shift.length() > h.heading.length() {
		h.shift = vector{} // it has been put somewhere, as in a hand, and is not ahead
	}
}

func (e *RenderedEntity) positionWithoutOffset() vector {
	e.projection.SetPose(e.Value, e.drawn)
	return e.World().Position()
}

func (ip *Interpolator) shrink(h *handover, elapsed float64) {
	e := h.entity
	position := e.positionWithoutOffset()
	move := position.sub(h.position)
	h.position = position
	if move != (vector{}) {
		h.heading = move.add(h.heading.scale(0.75)) // so that a small correction does not turn it round
	}

	byTime := elapsed / max(h.lead, ip.cadence.Ticks(pose.MinFade))
	if h.shift.dot(h.heading) <= 0 {
		h.share -= byTime
		return
	}
	byMotion := move.length() / h.shift.length()
	if e.controlled || !e.comesToRest() { // otherwise it waits where it is, and does not pass the stop
		byMotion *= catchUp
	}
	if byMotion < byTime/8 {
		h.waited += elapsed
	} else {
		h.waited = 0
	}
	if h.waited > ip.Lead+ip.cadence.Ticks(extraPatience) {
		byMotion = byTime // it has ended up behind where it was drawn
	}
	h.share -= min(byMotion, byTime)
}

func (e *RenderedEntity) comesToRest() bool {
	s := &e.Samples[len(e.Samples)-1]
	return e.Layout(s).Status(e.Row(s)).Resting()
}

func (ip *Interpolator) drawOffset(h *handover) {
	e := h.entity
	if h.share <= 0 {
		ip.EndHandover(e)
		return
	}
	at := ip.scratch[:e.projection.Layout.PoseLen]
	pose.Move(e.projection.Layout, at, e.drawn, h.offset, h.share)
	e.projection.SetPose(e.Value, at)
	ip.noteMoved(e)
}
