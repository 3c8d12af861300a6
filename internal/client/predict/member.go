package predict

import (
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage/internal/client/interpolate"
	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/schema/bind"
)

// A Member is an entity in the predicted set.
type Member struct {
	*interpolate.RenderedEntity
	// Sim is the value that the game's step changes. It is at whole ticks, while Value is drawn between them.
	Sim unsafe.Pointer

	set *TypeSet
	// history holds the states after consecutive ticks, up to the present. preview is a guess at the tick under way.
	history []*state
	preview *state
	// origin is the key of a predicted spawn that the server has not confirmed, or 0.
	origin int64
	// absent is set during a replay until the tick that spawned it comes again.
	absent bool
	// teleported is set by the tick being run.
	teleported bool
	status
	// unpredicted are the server's latest values of the fields that stay out of prediction.
	unpredicted bind.Values

	shownBlobs         [][]byte
	offset             []float64
	fadeStart, fadeEnd float64
	corrected, snaps   bool // in the next Draw; one that snaps is not smoothed
}

// Active reports whether the member exists at the tick being run.
func (m *Member) Active() bool { return m.inView() && !m.destroyed }

func (m *Member) inView() bool { return !m.absent && !m.Gone() && m.Left == 0 }

// A status is what steps have done to a member, beside changing its value.
type status struct{ asleep, destroyed bool }

// A state is a copy of a member's value, and that value as the server would send it.
type state struct {
	tick  int64
	value unsafe.Pointer
	row   []int32
	blobs [][]byte
	refs  []uint64
	// teleported says that the step marked its move as a jump.
	teleported bool
	status
}

func (t *TypeSet) newState() *state {
	if last := len(t.spare) - 1; last >= 0 {
		s := t.spare[last]
		t.spare = t.spare[:last]
		return s
	}
	return &state{value: t.View.Binding.New(1)}
}

// capture sets a state to the member's Sim.
func (m *Member) capture(s *state, tick int64) *state {
	p := m.Projection()
	s.tick, s.teleported, m.teleported = tick, m.teleported, false
	s.status = m.status
	m.unpredicted.WriteTo(m.Sim)
	if s.value != m.Sim {
		m.set.View.Binding.Copy(s.value, m.Sim)
	}
	if len(s.row) != p.Layout.Width() {
		s.row = append(p.ZeroRow(), 0)
	}
	p.Quantize(m.Sim, s.row, nil)
	s.blobs = slices.Grow(s.blobs[:0], len(p.Layout.Blobs))[:len(p.Layout.Blobs)]
	for i := range s.blobs {
		s.blobs[i] = p.AppendBlob(s.blobs[i][:0], i, m.Sim, nil, nil)
	}
	s.refs = p.AppendRefs(s.refs[:0], m.Sim)
	return s
}

// restore sets a value to a state, with slices and maps of its own.
func (m *Member) restore(value unsafe.Pointer, s *state) error {
	m.set.View.Binding.Copy(value, s.value)
	for i, blob := range s.blobs {
		if err := m.Projection().SetBlob(value, i, blob); err != nil {
			return err
		}
	}
	m.Projection().SetRefs(value, s.refs)
	return nil
}

// goBackTo makes a state the member's present one.
func (m *Member) goBackTo(s *state) error {
	m.status = s.status
	return m.restore(m.Sim, s)
}

// record adds the Sim to the history, which keeps the most recent ticks before it.
func (m *Member) record(tick int64, most int) {
	m.history = slices.DeleteFunc(m.history, func(s *state) bool {
		unwanted := s.tick >= tick || s.tick < tick-int64(most)
		if unwanted {
			m.set.spare = append(m.set.spare, s)
		}
		return unwanted
	})
	m.history = append(m.history, m.capture(m.set.newState(), tick))
}

func (m *Member) clearHistory() {
	m.set.spare, m.history = append(m.set.spare, m.history...), m.history[:0]
}

// at returns the state after a tick, or nil.
func (m *Member) at(tick int64) *state {
	if len(m.history) > 0 && tick >= m.history[0].tick {
		if i := tick - m.history[0].tick; i < int64(len(m.history)) && m.history[i].tick == tick {
			return m.history[i]
		}
	}
	if m.preview != nil && m.preview.tick == tick {
		return m.preview
	}
	return nil
}

// parent returns the ID that the state's position is within, or 0.
func (m *Member) parent(s *state) uint64 {
	if !m.Projection().Layout.Attachable {
		return 0
	}
	return s.refs[0]
}

// agrees reports whether a predicted state is exactly the server's.
func (s *state) agrees(row []int32, blobs []*replica.Blob, refs []uint64) bool {
	lanes := len(s.row) - 1
	return slices.Equal(s.row[:lanes], row[:lanes]) && slices.EqualFunc(blobs, s.blobs, (*replica.Blob).Holds) &&
		slices.Equal(s.refs, refs)
}
