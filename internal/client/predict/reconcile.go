package predict

import (
	"slices"

	"github.com/afterimage/afterimage/internal/client/interpolate"
	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/pose"
)

// Reconcile checks the set against a frame that has the true state of all its members, if that is news.
func (p *Predictor) Reconcile(frame int64) error {
	p.merge()
	if frame <= p.confirmed || !p.canPlace(frame) {
		return nil
	}
	p.confirmed = frame
	tick := p.cadence.Tick(frame)
	changed, err := p.recast(frame, tick)
	wrong := false
	for m := range p.members {
		if s := m.truth(frame); s != nil {
			m.Confirmed = frame
			if predicted := m.at(tick); predicted == nil || predicted == m.next {
				changed = true
			} else if !predicted.agrees(m.Row(s), s.Blobs(), p.interpolator.RefsOf(s)) {
				wrong = true
			}
		}
	}
	if err != nil || !changed && !wrong {
		return err
	}
	return p.replay(frame, tick, wrong)
}

// canPlace reports whether every member's parent in a frame is on screen. Until then its position means nothing.
func (p *Predictor) canPlace(frame int64) bool {
	for m := range p.members {
		if i := m.Search(frame); i >= 0 && m.Active() && p.interpolator.AwaitsParent(m.RenderedEntity, i) {
			return false
		}
	}
	return true
}

// truth returns the member's sample as of a frame, or nil if the server did not have it by then.
func (m *Member) truth(frame int64) *replica.Sample {
	if i := m.Search(frame); i >= 0 {
		return &m.Samples[i]
	}
	return nil
}

// merge gives each predicted spawn the server's entity as soon as that is heard of, before it could be shown twice.
func (p *Predictor) merge() {
	for _, a := range p.interpolator.Awake() {
		t := p.Sets[a.Type.Index]
		if t == nil || a.ID != 0 || a.Origin == 0 {
			continue
		}
		foretold := func(m *Member) bool { return m.origin == a.Origin && m.Born == 0 && m.Left == 0 }
		if i := slices.IndexFunc(t.Members, foretold); i >= 0 {
			p.interpolator.Merge(t.Members[i].RenderedEntity, a)
		}
	}
}

// recast brings the membership up to a frame, and reports whether that calls for a replay.
func (p *Predictor) recast(frame, tick int64) (changed bool, err error) {
	for _, t := range p.Sets {
		if t != nil {
			t.Members = slices.DeleteFunc(t.Members, func(m *Member) bool { return p.drop(m, frame, tick) })
		}
	}
	admit := func(a *interpolate.RenderedEntity) {
		t := p.Sets[a.Type.Index]
		if t == nil || a.Driven() || a.Left != 0 || err != nil {
			return
		}
		if i := a.Search(frame); i >= 0 && t.wants(a, &a.Samples[i]) && p.interpolator.CanDrive(a, i) {
			fresh := a.ID == 0
			err, changed = p.interpolator.Drive(a, i), true
			m := t.add(a)
			m.fresh, m.teleports = fresh, a.Layout(&a.Samples[i]).Status(a.Row(&a.Samples[i])).Teleports()
		}
	}
	for _, a := range p.interpolator.Awake() {
		admit(a)
	}
	for _, t := range p.Sets {
		if t != nil {
			for _, a := range t.View.All {
				admit(a)
			}
		}
	}
	return changed, err
}

func (t *TypeSet) wants(a *interpolate.RenderedEntity, s *replica.Sample) bool {
	switch {
	case s.Delegated || !t.Type.Prediction.Includes(s.Viewer):
		return false
	case s.Viewer == schema.Owner:
		return true
	}
	return a.ID != 0 && t.Filter != nil && t.Filter(a.ID, a.Value)
}

func (p *Predictor) drop(m *Member, frame, tick int64) bool {
	s, spawnTick := m.truth(frame), wire.OriginTick(m.origin)
	switch {
	case m.Gone() || m.Left != 0:
	case s == nil && (m.Born != 0 || spawnTick > tick || p.Simulation.Awaits(spawnTick, frame)):
		return false
	case s == nil: // the server has run that tick and spawned nothing
		p.interpolator.Remove(m.RenderedEntity)
	case m.set.wants(m.RenderedEntity, s) && s.Viewer == m.Shown.Viewer:
		m.origin = 0
		return false
	default:
		p.interpolator.Release(m.RenderedEntity)
	}
	m.forget(func(*state) bool { return true })
	delete(m.set.byEntity, m.RenderedEntity)
	return true
}

// replay goes back to the server's state at a tick, and runs the inputs since.
func (p *Predictor) replay(frame, tick int64, wrong bool) error {
	before := p.positions()
	// With more to replay than is allowed, the oldest inputs are skipped.
	start := min(max(tick, p.tick-int64(p.MaxReplay)), p.tick)
	for m := range p.members {
		if err := p.rewind(m, frame, tick, start); err != nil {
			return err
		}
	}
	p.Simulation.Restore(start)
	for t := start + 1; t <= p.tick; t++ {
		p.run(t, Replay)
	}
	p.stale = true

	var farthest float64
	for m := range p.members {
		if m.corrected = true; m.absent && m.Born == 0 {
			p.interpolator.Remove(m.RenderedEntity) // this time it was not spawned
		} else if was, ok := before[m]; ok && wrong && m.at(p.tick) != nil {
			distance := pose.Distance(m.Projection().Layout, was, p.poseOf(m, m.at(p.tick), 0))
			farthest = max(farthest, distance)
		}
	}
	if wrong {
		p.Stats.Corrections++
		p.Stats.Distance += farthest
	}
	return nil
}

func (p *Predictor) positions() map[*Member][]float64 {
	poses := map[*Member][]float64{}
	for m := range p.members {
		if s := m.at(p.tick); s != nil {
			poses[m] = slices.Clone(p.poseOf(m, s, 0))
		}
	}
	return poses
}

func (p *Predictor) rewind(m *Member, frame, tick, start int64) error {
	// What was predicted for that tick supplies the fields that never travel.
	predicted, truth := m.at(tick), m.truth(frame)
	if m.absent = predicted == nil && truth == nil; predicted != nil {
		if err := m.restore(m.Sim, predicted); err != nil {
			return err
		}
	}
	if m.forget(func(*state) bool { return true }); m.next != nil {
		m.next.tick = -1
	}
	if truth != nil {
		if err := p.interpolator.Write(m.RenderedEntity, truth, m.Sim); err != nil {
			return err
		}
		teleports := m.Layout(truth).Status(m.Row(truth)).Teleports()
		jumped := (teleports-m.teleports)%schema.Reattachment != 0 // a change of parent alone is smoothed
		m.fresh, m.teleports = m.fresh || jumped, teleports
	}
	if !m.absent {
		m.remember(start, p.MaxReplay+1)
	}
	return nil
}
