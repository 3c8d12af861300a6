package predict

import (
	"cmp"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/client/interpolate"
	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/schema/pose"
)

// guessMemory is for how long a guessed input counts as the cause of a correction.
const guessMemory = 100 * time.Millisecond

// Reconcile checks the set against a frame that has the true state of all its members, unless it has been already.
func (p *Predictor) Reconcile(frame int64) error {
	p.merge()
	if frame <= p.confirmed || !p.parentsShown(frame) {
		return nil
	}
	guessed := p.replica.GuessedFrame > min(p.confirmed, frame-int64(p.cadence.Frames(guessMemory)))
	p.confirmed = frame
	tick := p.cadence.Tick(frame)
	if tick-p.tick > int64(p.MaxReplay) || p.tick == 0 {
		p.skipTo(tick)
	}
	p.Advance(tick) // after a long frame, or the ticks in between would run on top of their own result
	wrong := p.removeUnspawned(frame, tick)
	changed, err := p.updateMembers(frame)
	wrongEdit, settleErr := p.settleEdits(frame)
	wrong, err = cmp.Or(wrong, wrongEdit), cmp.Or(err, settleErr)
	for m := range p.members {
		s := m.truth(frame)
		if s == nil {
			continue
		}
		teleported := m.Confirm(frame, s)
		stale, mismatch, checkErr := p.check(m, frame, s)
		changed, wrong, err = changed || stale, cmp.Or(wrong, mismatch), cmp.Or(err, checkErr)
		if teleported && (stale || mismatch != nil) {
			m.snaps = true
			p.interpolator.EndHandover(m.RenderedEntity)
		}
	}
	if err != nil || !changed && wrong == nil {
		return err
	}
	err = p.replay(frame, tick, wrong != nil)
	if wrong != nil {
		p.Simulation.Mispredicted(wire.Misprediction{
			Field: wrong.Field, Predicted: wrong.Predicted, Actual: wrong.Actual, Tick: tick, Guessed: guessed,
		})
	}
	return err
}

// parentsShown reports whether every member's parent in a frame is on screen. Until then its position means nothing.
func (p *Predictor) parentsShown(frame int64) bool {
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
	for _, e := range p.interpolator.Awake() {
		t := p.Sets[e.Type.Index]
		if t == nil || e.ID != 0 || e.Origin == 0 {
			continue
		}
		predicted := func(m *Member) bool { return m.origin == e.Origin && m.Born == 0 && m.Left == 0 }
		if i := slices.IndexFunc(t.Members, predicted); i >= 0 {
			p.interpolator.Merge(t.Members[i].RenderedEntity, e)
		}
	}
}

// removeUnspawned removes the predicted spawns of ticks that the server has run without them, and names the first.
func (p *Predictor) removeUnspawned(frame, tick int64) (wrong *bind.Mismatch) {
	for m := range p.members {
		if made := wire.OriginTick(m.origin); m.Born == 0 && m.Left == 0 && made <= tick && !p.Simulation.Awaits(made, frame) {
			p.interpolator.Remove(m.RenderedEntity)
			if wrong == nil && !m.destroyed {
				wrong = &bind.Mismatch{Field: m.Type.Name, Predicted: "spawned", Actual: "absent"}
			}
		}
	}
	return wrong
}

// updateMembers brings the membership up to a frame, and reports whether that calls for a replay.
func (p *Predictor) updateMembers(frame int64) (changed bool, err error) {
	for _, t := range p.Sets {
		if t != nil {
			p.updateRequests(t)
			t.Members = slices.DeleteFunc(t.Members, func(m *Member) bool {
				dropped, dropErr := p.drop(m, frame)
				err, changed = cmp.Or(err, dropErr), changed || dropped && m.Left == 0 // its later changes become edits
				return dropped
			})
		}
	}
	admit := func(e *interpolate.RenderedEntity) {
		t := p.Sets[e.Type.Index]
		if t == nil || e.Controlled() || e.Left != 0 || err != nil {
			return
		}
		if i := e.Search(frame); i >= 0 && p.wants(t, e, &e.Samples[i]) && p.interpolator.CanTakeControl(e, i) {
			err, changed = p.TakeControl(e, i), true
			t.add(e).snaps = true
		}
	}
	for _, e := range p.interpolator.Awake() {
		admit(e)
	}
	for _, t := range p.Sets {
		if t != nil {
			for _, e := range t.View.All {
				admit(e)
			}
		}
	}
	return changed, err
}

func (p *Predictor) wants(t *TypeSet, e *interpolate.RenderedEntity, s *replica.Sample) bool {
	switch {
	case s.Delegated || !t.Type.Prediction.Includes(s.Viewer):
		return false
	case s.Viewer == schema.Owner:
		return true
	}
	accepted, requested := t.requested[e]
	return requested && accepted == p.confirmed
}

// drop reports whether a member is no longer predicted as of a frame, and if so lets go of it.
func (p *Predictor) drop(m *Member, frame int64) (dropped bool, err error) {
	switch s := m.truth(frame); {
	case m.Gone() || m.Left != 0:
	case s == nil:
		return false, nil
	case p.wants(m.set, m.RenderedEntity, s) && s.Viewer == m.Shown.Viewer:
		m.origin = 0
		return false, nil
	case s.Delegated:
		err = p.Simulation.Delegate(m.RenderedEntity, m.Search(frame))
	default:
		err = p.release(m.RenderedEntity, s)
	}
	m.clearHistory()
	delete(m.set.byEntity, m.RenderedEntity)
	return true, err
}

// replay goes back to the server's state at a tick, and runs the inputs since.
func (p *Predictor) replay(frame, tick int64, wrong bool) error {
	before := map[*Member][]float64{}
	// With more to replay than is allowed, the oldest inputs are skipped.
	start := min(max(tick, p.tick-int64(p.MaxReplay)), p.tick)
	for m := range p.members {
		if s := m.at(p.tick); s != nil {
			before[m] = slices.Clone(p.poseOf(m, s, 0))
		}
		if err := p.rewind(m, frame, tick, start); err != nil {
			return err
		}
	}
	p.undoEditsAfter(start)
	p.restore(start)
	for t := start + 1; t <= p.tick; t++ {
		p.run(t, Replay)
	}
	p.previewStale = true

	var farthest float64
	for m := range p.members {
		m.corrected = true
		if m.absent && m.Born == 0 {
			p.interpolator.Remove(m.RenderedEntity) // this time it was not spawned
		} else if was, ok := before[m]; ok && wrong && m.at(p.tick) != nil {
			farthest = max(farthest, pose.Distance(m.Projection().Layout, was, p.poseOf(m, m.at(p.tick), 0)))
		}
	}
	if wrong {
		p.Stats.Corrections++
		p.Stats.Distance += farthest
	}
	return nil
}

func (p *Predictor) rewind(m *Member, frame, tick, start int64) error {
	// What was predicted for that tick supplies the fields that never travel.
	predicted, truth := m.at(tick), m.truth(frame)
	m.absent = predicted == nil && truth == nil
	if predicted != nil {
		if err := m.goBackTo(predicted); err != nil {
			return err
		}
	}
	m.clearHistory()
	if m.preview != nil {
		m.preview.tick = -1
	}
	if truth != nil {
		m.status = status{asleep: truth.Asleep}
		if err := p.interpolator.WriteSample(m.RenderedEntity, truth, m.Sim); err != nil {
			return err
		}
	}
	if !m.absent {
		m.record(start, p.MaxReplay+1)
	}
	return nil
}
