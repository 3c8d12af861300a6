package rewind

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/pose"
	"github.com/afterimage/afterimage/internal/server/history"
	"github.com/afterimage/afterimage/internal/server/world"
)

// A client that lacks a sample extrapolates, and fades out the error once it has more. This file does the same, with
// the samples that the client was sent and the times at which its Acks say that they arrived.

// A sample is a record of the entity in one of the client's packets.
type sample struct {
	frame int64
	// arrived is the view time of the last picture without it.
	arrived  float64
	onCourse bool
	// packet is for Deliveries.Back, or -1 if the sample is older than those.
	packet int
}

// A picture is one entity on one client's screen.
type picture struct {
	*Rewinder
	entity     *world.Entity
	state      *world.AudienceState
	view       *View
	deliveries *history.Deliveries

	fadeStart, fadeEnd float64
	fadeTeleports      uint32 // a jump ends the fade
}

// asDrawn fails for an entity that was not on the client's screen, or was too stale there to judge by.
func (r *Rewinder) asDrawn(e *world.Entity, state *world.AudienceState, v *View) (m moment, ok bool) {
	t := max(v.Time, r.clamp(v.Time))
	if v.Client.Deliveries == nil || !state.IsOpen() {
		return m, false
	}
	p := picture{Rewinder: r, entity: e, state: state, view: v, deliveries: v.Client.Deliveries}
	if a, found := v.Client.AppearanceOf(e, r.cadence.Frame(int64(t))); !found || !p.gather(a, t, v.Oldest) {
		return m, false
	}
	p.replayCorrections(t)
	at := r.pose(located, state.Audience.PoseLen)
	s, shown := p.draw(t, t, at)
	if !shown || p.isStale(s) {
		return m, false
	}
	p.addOffset(s, t, at)
	lastTick := r.cadence.Tick(min(r.world.EndedIn(e)-1, r.frame))
	return moment{state: state, frame: r.samples[s.from].frame, time: min(r.clamp(t), float64(lastTick)), pose: at}, true
}

// gather lists the samples that can matter at a time, oldest first. It fails if the entity had left the screen.
func (p *picture) gather(a history.Appearance, t, oldest float64) bool {
	earliest := min(t-p.cadence.Ticks(pose.MaxFade), oldest)
	if a.Left <= p.frame && float64(p.cadence.Tick(a.Left)) <= oldest {
		return false
	}
	enough := 0
	p.samples = p.samples[:0]
	for i := 0; i < p.deliveries.Len() && enough < 2 && p.deliveries.Back(i).Frame >= a.Born; i++ {
		d := p.deliveries.Back(i)
		sent, onCourse := d.Holds(a.Slot)
		if !sent || p.state.At(d.Frame) == history.Lost {
			continue
		}
		arrived, tick := d.Arrived, float64(p.cadence.Tick(d.Frame))
		last := len(p.samples) - 1
		if tick <= oldest && arrived > tick { // too old for the client's word
			if last >= 0 && arrived >= t && p.samples[last].arrived <= oldest && p.samples[last].frame <= p.cadence.Frame(int64(t)) {
				p.samples[last].arrived = math.Inf(-1) // which has made up for it, and leaves nothing older to fade from
				continue
			}
			arrived = math.Inf(-1)
		}
		switch {
		case arrived >= t:
		case d.Frame >= a.Left && tick <= t: // a client dates a departure by the packet that tells it
			return false
		case d.Frame >= a.Left:
		case last < 0 || p.samples[last].frame != d.Frame:
			p.samples = append(p.samples, sample{d.Frame, arrived, onCourse, i})
			if max(arrived, tick) < earliest {
				enough++
			}
		}
	}
	if enough == 0 && p.deliveries.Len() > 0 {
		// It has rested for longer than the packets are remembered.
		if frame := p.deliveries.Back(p.deliveries.Len()-1).Frame - 1; frame >= a.Born && p.state.At(frame) != history.Lost {
			p.samples = append(p.samples, sample{frame: frame, arrived: math.Inf(-1), packet: -1})
		}
	}
	slices.Reverse(p.samples)
	return true
}

// A span has the indexes of the samples of a pose.Leg, or -1.
type span struct {
	before, from, to int
	coasts           bool // the pose depends on before
}

// next returns the nearest sample to the i-th in a direction that had arrived before a time, or -1.
func (p *picture) next(i, direction int, known float64) int {
	for i += direction; i >= 0 && i < len(p.samples); i += direction {
		if p.samples[i].arrived < known {
			return i
		}
	}
	return -1
}

func (p *picture) row(i int) pose.Sample {
	if i < 0 {
		return pose.Sample{}
	}
	return p.sampleOf(&p.state.Track, p.samples[i].frame)
}

func (p *picture) status(i int) schema.Status { return p.state.Audience.Status(p.row(i).Row) }

// draw sets out to the pose at a time, without any offset, from the samples that had arrived before another.
func (p *picture) draw(t, known float64, out []float64) (s span, shown bool) {
	frame := p.cadence.Frame(int64(t))
	after := sort.Search(len(p.samples), func(i int) bool { return p.samples[i].frame > frame })
	if s.from = p.next(after, -1, known); s.from < 0 {
		return s, false
	}
	s.before, s.to = p.next(s.from, -1, known), p.next(s.from, 1, known)
	leg := pose.Leg{Before: p.row(s.before), From: p.row(s.from), To: p.row(s.to)}
	if s.to >= 0 && p.onset(s.from, s.to) > 0 {
		leg.Turn = p.cadence.Tick(p.onsetFrame(s.from, s.to))
	}
	s.coasts = p.follow(p.entity, p.state.Audience.Layout, &leg, t, out)
	return s, true
}

// onset is the client's Sample.Onset: a start or a stop that follows a lost packet is taken to have been in that.
func (p *picture) onset(from, to int) int64 {
	s := &p.samples[to]
	if s.onCourse {
		return 1
	}
	if !p.status(from).Resting() && !p.status(to).Resting() {
		return 0
	}
	for i := s.packet; i >= 0 && i+1 < p.deliveries.Len() && p.deliveries.Back(i).Frame >= s.frame-1; i++ {
		intact := i + 1
		for intact+1 < p.deliveries.Len() && p.deliveries.Back(intact).Arrived > p.deliveries.Back(i).Arrived {
			intact++
		}
		if intact > i+1 {
			return max(s.frame-p.deliveries.Back(intact).Frame, 2)
		}
	}
	return 0
}

func (p *picture) onsetFrame(from, to int) int64 {
	if onset := p.onset(from, to); onset > 0 {
		return max(p.samples[to].frame-onset, p.samples[from].frame)
	}
	return p.samples[from].frame
}

// replayCorrections works out the offset that was fading at a time.
func (p *picture) replayCorrections(t float64) {
	p.arrivals = p.arrivals[:0]
	for i, s := range p.samples {
		// Most come while the entity is still heading for an earlier one.
		early := i > 0 && p.samples[i-1].arrived < s.arrived && float64(p.cadence.Tick(p.samples[i-1].frame)) > s.arrived
		if !early && s.arrived > t-2*p.cadence.Ticks(pose.MaxFade) {
			p.arrivals = append(p.arrivals, i)
		}
	}
	slices.SortStableFunc(p.arrivals, func(a, b int) int { return cmp.Compare(p.samples[a].arrived, p.samples[b].arrived) })
	for _, i := range p.arrivals {
		if p.fadeEnd == 0 || p.samples[i].arrived != p.fadeStart {
			p.correct(i)
		}
	}
}

// correct hides the difference that a sample makes to the last picture without it.
func (p *picture) correct(i int) {
	l, then := p.state.Audience.Layout, p.samples[i].arrived
	drawn, should := p.pose(other, l.PoseLen), p.pose(written, l.PoseLen)
	was, shown := p.draw(then, then, drawn)
	if !shown || was.to >= 0 && i > was.to || i < was.from && (i < was.before || !was.coasts) || p.entity.Kind.Type.Smoothing.Mode == schema.Snap {
		return
	}
	if p.isStale(was) {
		p.fadeEnd = 0
		return
	}
	p.addOffset(was, then, drawn)
	known := math.Nextafter(then, math.Inf(1))
	now, _ := p.draw(then, known, should)
	if p.status(now.from).Teleports() != p.status(was.from).Teleports() || slices.Equal(drawn, should) {
		return
	}
	pose.Between(l, p.pose(offset, l.PoseLen), should, drawn, 1)
	fade, last := p.cadence.Ticks(pose.MinFade), p.next(len(p.samples), -1, known)
	if before := p.next(last, -1, known); before >= 0 {
		gap := float64(p.row(last).Tick - p.cadence.Tick(p.onsetFrame(before, last)))
		fade = min(max(gap, fade), p.cadence.Ticks(pose.MaxFade))
	}
	p.fadeStart, p.fadeEnd, p.fadeTeleports = then, then+fade, p.status(now.from).Teleports()
}

func (p *picture) addOffset(s span, t float64, at []float64) {
	if t < p.fadeEnd && p.status(s.from).Teleports() == p.fadeTeleports {
		pose.Move(p.state.Audience.Layout, at, at, p.poses[offset], (p.fadeEnd-t)/(p.fadeEnd-p.fadeStart))
	}
}

// isStale reports whether a picture builds on a sample from before the View's Oldest, for a reason other than the
// game's intervals and tolerance. A client can cause that, by feigning a link so poor that it is sent little.
func (p *picture) isStale(s span) bool {
	v := p.view
	if p.samples[s.from].frame >= p.cadence.Frame(int64(max(v.Oldest, 0))) {
		return false
	}
	l := p.state.Audience.Layout
	drawn, was := p.pose(guessed, l.PoseLen), p.pose(actual, l.PoseLen)
	l.Pose(p.row(s.from).Row, drawn)
	l.Pose(p.state.Row(p.state.Newest()), was)
	distance, frames := v.Client.Allowance(p.source, p.entity, pose.Distance(l, drawn, was))
	then := p.cadence.Frame(int64(max(v.Oldest, 0))) - frames
	truth := p.sampleOf(&p.state.Track, min(then, p.world.EndedIn(p.entity)-1))
	if p.samples[s.from].frame >= then || truth.Row == nil {
		return false
	}
	if !sameUntolerated(l, p.row(s.from).Row, truth.Row, v.Client.Tolerance.Radians > 0) {
		return true
	}
	leg := pose.Leg{Before: p.row(p.next(s.from, -1, math.Inf(1))), From: p.row(s.from)}
	p.follow(p.entity, l, &leg, float64(truth.Tick), drawn)
	l.Pose(truth.Row, was)
	const margin = 1.25 // the tolerance goes by where the entity was then
	return pose.Distance(l, drawn, was) > margin*distance
}

// sameUntolerated compares two rows, but for their position, velocity and, if turns are tolerated, angles and rotations.
func sameUntolerated(l *schema.Layout, a, b []int32, turns bool) bool {
	for i, m := range l.Motions {
		end := l.MotionLanes
		if i+1 < len(l.Motions) {
			end = l.Motions[i+1].Lane
		}
		tolerated := i == l.Position || i == l.Velocity || turns && m.Shape != schema.Linear
		if !tolerated && !slices.Equal(a[m.Lane:end], b[m.Lane:end]) {
			return false
		}
	}
	return l.Status(a).Teleports() == l.Status(b).Teleports() && slices.Equal(a[l.MotionLanes:len(l.Lanes)], b[l.MotionLanes:len(l.Lanes)])
}
