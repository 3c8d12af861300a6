package interpolate

import (
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/prefetch"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/schema/pose"
)

// Most actors that move have only Plain samples ahead of them, at even gaps. These glide: they are drawn from arrays
// that lie in the order of slots, as packets do, with the same result and a fraction of the memory traffic.
//
// An actor that glides is not awake, and moves in every Draw. Its course, drawn pose and Shown fall behind until it
// lands, which waking it does.

// maxGlidingPose keeps one large type from spreading out the courses of all.
const maxGlidingPose = 12

// flight is the part of a Stage that glides.
type flight struct {
	// By slot:
	airborne []uint64 // a bit set
	gliders  []glider
	routes   []route
	courses  []float64

	courseLen int // the memory of each
	gliding   int
	lastDraw  int64 // the update in which it was
	inHand    pose.Trajectory
}

// A glider is what every Draw reads.
type glider struct {
	actor      *RenderedEntity
	value      unsafe.Pointer
	projection *bind.Projection
	view       *TypeView
	start, end float64
	poseLen    int32
	rotates    bool
}

// A route is a glider's samples, from the one shown to the newest.
type route struct {
	actor               *RenderedEntity // again, so that a packet need not read the glider
	rows                []int32
	shown, newest       int64 // frames
	gap, samples, width int32
}

// course points the scratch course at a glider's.
func (f *flight) course(slot int) *pose.Trajectory {
	c := &f.inHand
	c.Start, c.End = f.gliders[slot].start, f.gliders[slot].end
	c.Use(f.courses[slot*f.courseLen:][:f.courseLen])
	return c
}

// takeOff has an actor that has just been drawn glide, if it can.
func (ip *Interpolator) takeOff(a *RenderedEntity, t float64) {
	onItsWay := a.movedIn == ip.updates && !a.stale && t >= a.course.Start && t >= a.fadeEnd && a.former == nil
	if !onItsWay || a.Left != 0 || a.Shown.Delegated || a.Type.Smoothing.Mode == schema.Snap {
		return
	}
	samples := a.Samples[max(a.Search(a.Shown.Frame), 0):]
	gap := plainGap(samples)
	if gap == 0 || samples[0].Frame != a.Shown.Frame || 2*len(a.drawn) > ip.courseLen || !ip.makeRoom(a.Slot) {
		return
	}
	rows := a.NewestRows(len(samples))
	ip.gliders[a.Slot] = glider{
		actor: a, value: a.Value, projection: a.projection, view: a.view,
		poseLen: int32(a.projection.Layout.PoseLen), rotates: pose.Rotates(a.projection.Layout),
	}
	ip.routes[a.Slot] = route{
		actor: a, rows: rows, shown: a.Shown.Frame, newest: samples[len(samples)-1].Frame,
		gap: gap, samples: int32(len(samples)), width: int32(len(rows) / len(samples)),
	}
	if !ip.setLeg(a.Slot, 0) {
		ip.gliders[a.Slot], ip.routes[a.Slot] = glider{}, route{}
		return
	}
	ip.airborne[a.Slot/64] |= 1 << (a.Slot % 64)
	a.gliding, a.awake = true, false
	ip.gliding++
}

// plainGap returns the frames between samples, or 0 unless all but the first are Plain and evenly spaced.
func plainGap(samples []replica.Sample) int32 {
	if len(samples) < 2 {
		return 0
	}
	gap := int32(min(samples[1].Frame-samples[0].Frame, math.MaxInt32))
	for i := len(samples) - 1; i > 0; i-- {
		if !samples[i].Plain || samples[i].Frame-samples[i-1].Frame != int64(gap) {
			return 0
		}
	}
	return gap
}

// makeRoom fails for a slot that is out of all proportion to the actors on screen.
func (ip *Interpolator) makeRoom(slot int) bool {
	if slot >= max(2*len(ip.byID)+64, len(ip.gliders)) {
		return false
	}
	for slot >= len(ip.gliders) {
		ip.airborne = append(ip.airborne, 0)
		ip.gliders, ip.routes = append(ip.gliders, make([]glider, 64)...), append(ip.routes, make([]route, 64)...)
		ip.courses = append(ip.courses, make([]float64, 64*ip.courseLen)...)
	}
	return true
}

// setLeg skips some of a route's samples, and heads for the next. It fails if there is none, or that is no move.
func (ip *Interpolator) setLeg(slot int, skip int32) bool {
	g, r := &ip.gliders[slot], &ip.routes[slot]
	if skip+2 > r.samples {
		return false
	}
	l, rows, shown := g.projection.Layout, r.rows[skip*r.width:], r.shown+int64(skip)*int64(r.gap)
	from := pose.Sample{Tick: ip.cadence.Tick(shown), Row: rows}
	to := pose.Sample{Tick: ip.cadence.Tick(shown + int64(r.gap)), Row: rows[r.width:]}
	if slices.Equal(from.Row[:l.MotionLanes], to.Row[:l.MotionLanes]) {
		return false
	}
	c := ip.course(slot)
	c.Join(l, from, to)
	g.start, g.end, r.rows, r.shown, r.samples = c.Start, c.End, rows, shown, r.samples-skip
	return true
}

// extend adds a sample to the route of an actor that glides, if it fits there. It does not read the actor.
func (ip *Interpolator) extend(a *RenderedEntity, e *replica.Entity, frame int64) bool {
	if e.Slot >= len(ip.routes) || ip.routes[e.Slot].actor != a {
		return false
	}
	const lookAhead = 16
	prefetch.Slice(ip.routes[min(e.Slot+lookAhead, len(ip.routes)-2):][:2]) // two, as some slots have no news
	r, newest := &ip.routes[e.Slot], &e.Samples[len(e.Samples)-1]
	if frame != r.newest+int64(r.gap) || frame != newest.Frame || !newest.Plain || int(r.samples) >= len(e.Samples) {
		return false
	}
	r.newest, r.samples = frame, r.samples+1
	r.rows = e.NewestRows(int(r.samples))
	return true
}

// land brings an actor that glides up to date, as of the last Draw.
func (ip *Interpolator) land(a *RenderedEntity) {
	r, c := &ip.routes[a.Slot], ip.course(a.Slot)
	if i := a.Search(r.shown); i >= 0 {
		a.Shown = a.Samples[i]
	}
	a.course.Set(a.projection.Layout, c)
	a.course.At(a.projection.Layout, a.drawn, ip.Time)
	a.until, a.beforeFrame, a.nextFrame = c.End, r.shown, r.shown+int64(r.gap)
	a.Shown.Frame, a.movedIn, a.gliding = r.shown, max(a.movedIn, ip.lastDraw), false

	ip.gliders[a.Slot], *r = glider{}, route{}
	ip.airborne[a.Slot/64] &^= 1 << (a.Slot % 64)
	ip.gliding--
}

// glide draws the actors that glide, and wakes those that cannot go on.
func (ip *Interpolator) glide(t float64, frame int64) {
	for word := range ip.airborne {
		if word+1 < len(ip.airborne) {
			ip.prefetchLegs(word+1, t)
		}
		ip.glideWord(word, t, frame)
	}
}

func (ip *Interpolator) prefetchLegs(word int, t float64) {
	for slots := ip.airborne[word]; slots != 0; slots &= slots - 1 {
		slot := 64*word + bits.TrailingZeros64(slots)
		if r := &ip.routes[slot]; t >= ip.gliders[slot].end && r.samples > 2 {
			prefetch.Slice(r.rows[r.width : 3*r.width])
		}
	}
}

func (ip *Interpolator) glideWord(word int, t float64, frame int64) {
	for slots := ip.airborne[word]; slots != 0; slots &= slots - 1 {
		slot := 64*word + bits.TrailingZeros64(slots)
		g := &ip.gliders[slot]
		if t == ip.Time || t >= g.end && !ip.nextLeg(slot, frame) {
			ip.wake(g.actor)
			continue
		}
		now := ip.scratch[:g.poseLen]
		if g.rotates {
			ip.course(slot).At(g.projection.Layout, now, t)
		} else {
			course := ip.courses[slot*ip.courseLen:]
			pose.Slide(now, course, course[ip.courseLen>>1:], t-g.start)
		}
		g.projection.SetPose(g.value, now)
		g.view.Moved = append(g.view.Moved, g.actor)
	}
}

func (ip *Interpolator) nextLeg(slot int, frame int64) bool {
	r := &ip.routes[slot]
	return frame < r.newest && ip.setLeg(slot, int32((frame-r.shown)/int64(r.gap)))
}
