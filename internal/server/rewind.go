package server

import (
	"slices"
	"time"
	"unsafe"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/protocol/uplink"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/server/input"
	"github.com/afterimage/afterimage/internal/server/interest"
	"github.com/afterimage/afterimage/internal/server/rewind"
	"github.com/afterimage/afterimage/internal/server/world"
)

const (
	// maxStaleness is how much older than its oldest view time the samples may be that a client's picture builds on.
	maxStaleness = 250 * time.Millisecond
	// longestFrame is how long before its tick the picture of an input may have been drawn.
	longestFrame = 100 * time.Millisecond
)

// viewOf returns what was on screen for an input that runs now, as far as that can be believed.
func (p *Peer) viewOf(e *input.Entry, source input.Source) rewind.View {
	cadence, tick := p.server.source.Cadence, float64(p.server.step.Tick)
	t, oldest := e.View, p.oldestView()
	if source != input.Pressed {
		t += tick - float64(e.Tick)
	}
	v := rewind.View{Time: min(max(t, oldest), tick), Client: p.sender, Oldest: oldest, Edits: &p.edits, Tick: e.Tick}
	v.Oldest -= max(cadence.Ticks(maxStaleness)-float64(cadence.LongestGap()), 0) // the last sample by then is up to a gap older
	if e.Lead > 0 {
		earliest := max(min(float64(e.Tick-e.Waited), tick)-1-cadence.Ticks(longestFrame), oldest)
		v.OwnTime = min(max(t+e.Lead, earliest), tick)
	}
	if source == input.Pressed && e.Lead > 0 {
		if e.Tick == p.server.step.Tick {
			e.Drawn = p.appendUnmoved(e.Drawn)
		}
		v.Drawn = &e.Drawn
	}
	return v
}

// appendUnmoved adds what a press leaves out: the entities that were drawn just where they are before its step.
func (p *Peer) appendUnmoved(drawn []input.Drawn) []input.Drawn {
	for _, id := range p.Owned() {
		if len(drawn) >= uplink.MaxDrawn {
			break
		}
		e := p.server.world.Find(id)
		listed := slices.ContainsFunc(drawn, func(d input.Drawn) bool { return d.Entity == id })
		if e != nil && !listed && e.Kind.Placed && e.Kind.Type.Prediction.Includes(schema.Owner) {
			at := e.Kind.Public().Projection.Transform(e.Value).Position()
			drawn = append(drawn, input.Drawn{Entity: id, Pos: [3]float32{float32(at[0]), float32(at[1]), float32(at[2])}})
		}
	}
	return drawn
}

// oldestView is the oldest time that an honest client, on this link, had on screen for an input that runs now.
// Going by when it runs leaves nothing to gain from sending early, or from queueing presses.
func (p *Peer) oldestView() float64 {
	s, path := p.server, p.sender.Path()
	cadence := s.source.Cadence
	// The render delay at its longest, a tick for the input to be sampled and one for it to be read.
	const frames, ticks = 3.1, 2
	delay := cadence.Ticks(path.RoundTrip+3*path.Jitter()+s.config.RewindSlack) + p.queue.Margin
	delay += 2 * p.bunches.Most() // the client draws that much later, and sends that much earlier
	return float64(s.step.Tick) - delay - frames*float64(cadence.LongestGap()) - ticks
}

// noteBunches estimates, as the client does, for how long its link holds packets back.
func (p *Peer) noteBunches() {
	path, cadence := p.sender.Path(), p.server.source.Cadence
	held := cadence.Ticks(path.Bunched)
	path.Bunched = 0
	if held < 1.5*float64(cadence.LongestGap()) { // as one lost Ack gives
		held = 0
	}
	if held > 0 || p.bunches.Most() > 0 {
		p.bunches.Add(cadence, cadence.Duration(float64(p.server.step.Tick-p.joinedTick)), held)
	}
}

// Rewound returns an entity as it was in a view, in scratch space, or nil. It may have been destroyed since.
func (t *Table) Rewound(v *rewind.View, e uint64) unsafe.Pointer {
	found := t.server.world.FindPast(e)
	if found == nil || found.Kind != t.kind {
		return nil
	}
	t.values.Copy(t.past, found.Value)
	if !t.server.rewinder.Write(found, v, t.past) {
		return nil
	}
	return t.past
}

// RewoundNear yields the entities that were within a radius in a view.
func (t *Table) RewoundNear(v *rewind.View, centre geom.Vec3, radius float32, yield func(uint64) bool) {
	region := interest.Region{Centre: t.server.flatten(centre), Radius: radius}
	t.server.rewinder.Search(t.kind, v, region, func(e *world.Entity) bool { return yield(e.ID) })
}

// RewoundTransform returns where an entity was in the world.
func (s *Server) RewoundTransform(v *rewind.View, e uint64) (geom.Transform, bool) {
	place, ok := s.rewinder.Place(s.world.FindPast(e), v)
	return place.Geom(), ok
}
