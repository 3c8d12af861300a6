package predict

import (
	"slices"

	"github.com/afterimage/afterimage/internal/client/interpolate"
	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
)

// check compares what was predicted for a frame with the member's sample as of then. A stale member needs a replay,
// although it was not wrong.
func (p *Predictor) check(m *Member, frame int64, s *replica.Sample) (stale bool, wrong *bind.Mismatch, err error) {
	predicted, b := m.at(p.cadence.Tick(frame)), m.set.View.Binding
	known := predicted != nil && predicted != m.preview
	exact := known && predicted.agrees(m.Row(s), s.Blobs(), p.interpolator.RefsOf(s))
	if known {
		wrong = predicted.compare(m.Type.Name, s)
	}
	t := p.stateOf(m.Type)
	if !t.hasUnpredicted && (exact || !known || wrong != nil) {
		return !known, wrong, nil
	}
	if err := p.readTruth(m.RenderedEntity, s); err != nil {
		return false, nil, err
	}
	p.takeUnpredicted(m, t.actualParts.Select(func(v bind.PartValue) bool { return v.Unpredicted && v.ReceivedBy(s.Viewer) }))
	if exact || !known || wrong != nil {
		return !known, wrong, nil
	}
	if err := m.restore(t.predicted, predicted); err != nil {
		return false, nil, err
	}
	t.predictedParts = b.Save(t.predictedParts, t.predicted)
	differs, wrong := t.compare(t.predictedParts, s.Viewer)
	// A difference within the thresholds is left alone, until the entity rests and it would stay for ever.
	return differs && s.Frame < frame && m.Layout(s).Status(m.Row(s)).Resting(), wrong, nil
}

func (predicted status) compare(name string, s *replica.Sample) *bind.Mismatch {
	switch {
	case predicted.destroyed:
		return &bind.Mismatch{Field: name, Predicted: "destroyed", Actual: "alive"}
	case predicted.asleep && !s.Asleep:
		return &bind.Mismatch{Field: name, Predicted: "asleep", Actual: "awake"}
	case !predicted.asleep && s.Asleep:
		return &bind.Mismatch{Field: name, Predicted: "awake", Actual: "asleep"}
	}
	return nil
}

// readTruth puts a sample in the type's actual and actualParts.
func (p *Predictor) readTruth(e *interpolate.RenderedEntity, s *replica.Sample) error {
	t, b := p.stateOf(e.Type), p.interpolator.Views[e.Type.Index].Binding
	b.Zero(t.actual)
	err := p.interpolator.WriteSample(e, s, t.actual)
	t.actualParts = b.Save(t.actualParts, t.actual)
	return err
}

// compare checks some parts of the type's predicted value against its actual one.
func (t *typeState) compare(parts bind.Values, v schema.Viewer) (differs bool, wrong *bind.Mismatch) {
	for _, part := range parts.Unlike(t.actualParts) {
		if isUpdated(part, v) && !part.Unpredicted {
			if differs, wrong = true, part.Compare(t.predicted, t.actual); wrong != nil {
				break
			}
		}
	}
	return differs, wrong
}

// isUpdated reports whether a viewer's samples have the present value of a part.
func isUpdated(part bind.PartValue, v schema.Viewer) bool {
	return part.ReceivedBy(v) && part.Place != schema.InInitial
}

// takeUnpredicted shows the server's values at once, with no replay.
func (p *Predictor) takeUnpredicted(m *Member, values bind.Values) {
	if slices.EqualFunc(values, m.unpredicted, bind.PartValue.Equal) {
		return
	}
	m.unpredicted, p.previewStale = values, true
	if now := m.at(p.tick); now != nil && now != m.preview {
		m.teleported = now.teleported
		m.capture(now, p.tick)
	}
}
