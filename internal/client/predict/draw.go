package predict

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/uplink"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/pose"
)

const (
	correctionFade = 150 * time.Millisecond
	// previewFade, in ticks, hides a change of input part-way through a tick.
	previewFade = 1.5
	suddenMove  = 4 // times the move of the tick before
)

// Draw shows every member at a time within the tick after the last one run. It draws towards a preview of that tick,
// so that an input shows in the frame in which it is given.
func (p *Predictor) Draw(t float64) error {
	changed := p.previewStale
	if changed {
		if err := p.runPreview(); err != nil {
			return err
		}
	}
	return p.draw(t, changed)
}

// Redraw is Draw with the last preview, for a frame in which no step may run.
func (p *Predictor) Redraw(t float64) error {
	p.merge()
	return p.draw(t, false)
}

func (p *Predictor) draw(t float64, changed bool) error {
	for m := range p.members {
		now := m.at(p.tick)
		if now == nil || m.at(p.tick+1) == nil || !m.inView() {
			continue
		}
		p.carryOn(m, now, t)
		if err := p.interpolator.SetDiscrete(m.RenderedEntity, now.row, now.blobs, m.shownBlobs, now.refs); err != nil {
			return err
		}
		m.shownBlobs = slices.Grow(m.shownBlobs[:0], len(now.blobs))[:len(now.blobs)]
		for i, blob := range now.blobs {
			m.shownBlobs[i] = append(m.shownBlobs[i][:0], blob...)
		}
		if changed {
			p.smooth(m)
		}
		at := p.poseAt(m, t)
		if t < m.fadeEnd {
			pose.Move(m.Projection().Layout, at, at, m.offset, (m.fadeEnd-t)/(m.fadeEnd-m.fadeStart))
		}
		p.interpolator.SetPose(m.RenderedEntity, at)
	}
	p.drawnAt = t
	return nil
}

// carryOn moves a member on to a time within the parent that is on screen, if a state leaves that. The handover then
// starts from there, and no frame's motion is lost.
func (p *Predictor) carryOn(m *Member, now *state, t float64) {
	l, tick := m.Projection().Layout, int64(math.Floor(p.drawnAt))
	earlier, last := m.at(tick-1), m.at(tick)
	if !l.Attachable || earlier == nil || last == nil || len(m.Refs()) == 0 {
		return
	}
	if shown := m.Refs()[0]; m.parent(now) == shown || m.parent(earlier) != shown || m.parent(last) != shown {
		return
	}
	at, shift := p.poseOf(m, earlier, 0), p.poseOf(m, last, 1)
	if !p.isTeleport(m, last, pose.Distance(l, at, shift), 0) {
		pose.Between(l, shift, at, shift, 1)
		pose.Move(l, at, m.Drawn(), shift, t-p.drawnAt)
		p.interpolator.SetPose(m.RenderedEntity, at)
	}
}

// runPreview runs the next tick on copies.
func (p *Predictor) runPreview() error {
	for m := range p.members {
		if m.preview == nil {
			m.preview = m.set.newState()
		}
		if now := m.at(p.tick); now != nil && now != m.preview {
			if err := m.restore(m.preview.value, now); err != nil {
				return err
			}
		}
		m.Sim, m.preview.value, m.preview.status = m.preview.value, m.Sim, m.status
	}
	p.run(p.tick+1, Preview)
	for m := range p.members {
		own, status := m.preview.value, m.preview.status
		m.preview.value = m.Sim
		m.capture(m.preview, p.tick+1)
		m.Sim, m.status = own, status
	}
	p.Simulation.Restore(p.tick)
	p.previewStale = false
	return nil
}

// poseAt returns a member's pose at a time, before smoothing.
func (p *Predictor) poseAt(m *Member, t float64) []float64 {
	t = min(max(t, float64(m.history[0].tick)), float64(p.tick+1))
	tick := min(int64(math.Floor(t)), p.tick)
	l, next := m.Projection().Layout, m.at(tick+1)
	from, to := p.poseOf(m, m.at(tick), 0), p.poseOf(m, next, 1)
	earlier := p.poseOf(m, cmp.Or(m.at(tick-1), m.at(tick)), 2)
	move, lastMove := pose.Distance(l, from, to), pose.Distance(l, earlier, from)
	switch parent := m.parent(m.at(tick)); {
	case m.parent(next) == parent && !p.isTeleport(m, next, move, lastMove):
		pose.Between(l, to, from, to, 1)
	case m.parent(cmp.Or(m.at(tick-1), m.at(tick))) != parent || p.isTeleport(m, m.at(tick), lastMove, 0):
		clear(to)
	default: // it carries on until the tick ends, as it does on others' screens
		pose.Between(l, to, earlier, from, 1)
	}
	pose.Move(l, from, from, to, t-float64(tick))
	return from
}

// isTeleport reports whether the move to a state is a jump. A step that tells only the server of one gives the client
// no sign, so a long move that is out of all proportion to the one before counts too.
func (p *Predictor) isTeleport(m *Member, to *state, move, lastMove float64) bool {
	if speed := m.Projection().TeleportSpeed; speed > 0 && move > speed*float64(p.cadence.LongestGap())/float64(p.cadence.TickRate) {
		return true
	}
	return to.teleported || move > p.SnapDistance && move > suddenMove*lastMove
}

// poseOf returns a state's pose in one of three scratch spaces.
func (p *Predictor) poseOf(m *Member, s *state, space int) []float64 {
	l := m.Projection().Layout
	if len(p.scratch) < 3*l.PoseLen {
		p.scratch = make([]float64, 3*l.PoseLen)
	}
	out := p.scratch[space*l.PoseLen:][:l.PoseLen]
	l.Pose(s.row, out)
	return out
}

// smooth hides the difference between what was last drawn and what the new prediction says of that time.
func (p *Predictor) smooth(m *Member) {
	l, should := m.Projection().Layout, p.poseAt(m, p.drawnAt)
	snaps, corrected := m.snaps || m.HandingOver(), m.corrected
	m.snaps, m.corrected = false, false
	if snaps || pose.Distance(l, should, m.Drawn()) > p.SnapDistance {
		m.fadeEnd = 0
		return
	}
	m.offset = slices.Grow(m.offset[:0], l.PoseLen)[:l.PoseLen]
	pose.Between(l, m.offset, should, m.Drawn(), 1)
	end := p.drawnAt + previewFade
	switch {
	case !slices.ContainsFunc(m.offset, func(d float64) bool { return math.Abs(d) > 1e-6 }):
		end = 0
	case corrected:
		end = p.drawnAt + max(p.cadence.Ticks(correctionFade), previewFade)
	case m.fadeEnd > end:
		end = m.fadeEnd
	}
	m.fadeStart, m.fadeEnd = p.drawnAt, end
}

// DrawnAt returns the time of the last Draw, or 0 if that had no member.
func (p *Predictor) DrawnAt() float64 {
	for range p.members {
		return p.drawnAt
	}
	return 0
}

// AppendDrawn appends where the client's oldest moving entities are on screen, leaving out what its steps have spawned.
func (p *Predictor) AppendDrawn(dst []uplink.Drawn) []uplink.Drawn {
	var own []*Member
	for m := range p.members {
		if now := m.at(p.tick); now != nil && m.Active() && m.Born != 0 && m.Origin == 0 && m.Shown.Viewer == schema.Owner {
			public := p.public(m.RenderedEntity)
			if public.Transform(m.Value).Position() != public.Transform(now.value).Position() {
				own = append(own, m)
			}
		}
	}
	slices.SortFunc(own, func(a, b *Member) int { return cmp.Compare(a.ID, b.ID) })
	for _, m := range own[:min(len(own), uplink.MaxDrawn)] {
		at := p.public(m.RenderedEntity).Transform(m.Value).Position()
		dst = append(dst, uplink.Drawn{Slot: m.Slot, Pos: [3]float32{float32(at[0]), float32(at[1]), float32(at[2])}})
	}
	return dst
}
