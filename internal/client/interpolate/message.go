package interpolate

import (
	"math"
	"slices"

	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
)

// This file times messages against the screen: each waits until the entities that it names are shown. Reliable fields
// take their first values from a sample, and after that change only by message, so that no value is skipped.

// NetIDOf returns how the server knows the entity with an ID.
func (ip *Interpolator) NetIDOf(id uint64) wire.NetID {
	if e := ip.byID[id]; e != nil {
		return wire.NetID{Slot: e.Slot, Born: e.Born}
	}
	return ip.former[id]
}

// shownAsOf finds an appearance, and reports whether it is on screen as of a frame. For one that is over it returns nil
// and true, as there is nothing to wait for.
func (ip *Interpolator) shownAsOf(id wire.NetID, frame int64) (e *RenderedEntity, shown bool) {
	src := ip.replica.Lookup(id)
	if src == nil {
		latest := ip.replica.Find(id.Slot, math.MaxInt64)
		return nil, id.Born == 0 || latest != nil && latest.Born > id.Born
	}
	e, _ = src.User.(*RenderedEntity)
	switch {
	case e == nil:
		return nil, src.Left != 0
	case e.ID == 0:
		return nil, false
	case e.controlled:
		return e, max(e.Shown.Frame, e.Confirmed) >= frame
	case e.batched:
		ip.wake(e)
	}
	return e, e.Shown.Frame >= frame
}

// ResolveMessage returns the IDs of a message's references, once all the entities that it names are shown.
func (ip *Interpolator) ResolveMessage(m *wire.Message) (refs []uint64, ready bool) {
	for _, id := range m.Needs {
		if e, shown := ip.shownAsOf(id, m.Frame); !shown || e != nil && e.fieldsLag(m.Frame) {
			return nil, false
		}
	}
	ip.ids = ip.ids[:0]
	for _, id := range m.Refs {
		e, shown := ip.shownAsOf(id, 0)
		if !shown {
			return nil, false
		}
		ip.ids = append(ip.ids, 0)
		if e != nil {
			ip.ids[len(ip.ids)-1] = e.ID
		}
	}
	return ip.ids, true
}

// ShownIDs returns the IDs of some appearances, with 0 for each that is not on screen.
func (ip *Interpolator) ShownIDs(refs []wire.NetID) []uint64 {
	ids := make([]uint64, len(refs))
	for i, id := range refs {
		if e, _ := ip.shownAsOf(id, 0); e != nil {
			ids[i] = e.ID
		}
	}
	return ids
}

// withReliable returns a row whose reliable lanes are those that the entity shows, in scratch space if they differ.
func (ip *Interpolator) withReliable(e *RenderedEntity, l *schema.Layout, row []int32) []int32 {
	if len(e.reliable) != len(l.Reliable) || len(l.Reliable) == 0 {
		return row
	}
	ip.row = append(ip.row[:0], row...)
	for i, lane := range l.Reliable {
		ip.row[lane] = e.reliable[i]
	}
	return ip.row
}

// ApplyFields takes a message from the field stream. It returns false if the message must wait for its entity.
func (ip *Interpolator) ApplyFields(m *wire.Message) (done bool, err error) {
	if len(m.Refs) != 1 {
		return false, wire.ErrDamaged
	}
	id := m.Refs[0]
	if m.Type == wire.FieldsClosed {
		return ip.closeFields(id), nil
	}
	e, shown := ip.shownAsOf(id, 0)
	if e == nil {
		return shown || ip.superseded(id, m.Frame), nil
	}
	s := wire.Scanner{Rest: m.Body}
	audience, p := schema.Viewer(s.Number(int64(schema.Teammate))), e.projection
	if m.Frame <= e.reliableSince {
		return true, s.Err()
	}
	if p == nil || !e.sameAudience(audience) {
		// The change of viewer is still to be shown, unless a later one has replaced it.
		return e.Left != 0 || e.Samples[len(e.Samples)-1].OldestBaseline > m.Frame, s.Err()
	}
	l := p.Layout
	ip.row = append(append(ip.row[:0], make([]int32, l.MotionLanes)...), e.discrete...)
	e.reliable, e.fieldsFrame = e.reliable[:0], m.Frame
	for _, lane := range l.Reliable {
		ip.row[lane] = s.Lane(l.Lanes[lane])
		e.reliable = append(e.reliable, ip.row[lane])
	}
	if lanes := ip.row[l.MotionLanes:]; s.Err() == nil && !slices.Equal(lanes, e.discrete) {
		copy(e.discrete, lanes)
		e.view.beginChange(e)
		p.SetDiscrete(e.Value, ip.row)
		e.view.endChange(e)
	}
	return true, s.Err()
}

// superseded reports whether an entity that is held off the screen will start from a sample that has the fields of a
// frame. Its message must not block the stream, since what the entity waits for may be further down that stream.
func (ip *Interpolator) superseded(id wire.NetID, frame int64) bool {
	src := ip.replica.Lookup(id)
	if src == nil || src.User == nil {
		return false
	}
	i := src.Search(ip.replica.DrawnFrame)
	if i < 0 || src.Samples[i].Frame < frame {
		return false
	}
	src.User.(*RenderedEntity).fieldsFrame = frame
	return true
}

// fieldsLag reports whether a change of reliable fields up to a frame, which the entity shows, is still to come.
func (e *RenderedEntity) fieldsLag(frame int64) bool {
	i := e.Search(max(e.Shown.Frame, e.Confirmed))
	if i < 0 || len(e.reliable) == 0 || max(e.fieldsFrame, e.reliableSince) >= frame || e.fieldsClosed {
		return false
	}
	s := &e.Samples[i]
	return !slices.Equal(e.reliable, e.Layout(s).ReliableLanes(nil, e.Row(s)))
}

func (ip *Interpolator) closeFields(id wire.NetID) (done bool) {
	src := ip.replica.Lookup(id)
	if src == nil {
		_, over := ip.shownAsOf(id, 0)
		return over
	}
	if e, _ := src.User.(*RenderedEntity); e != nil {
		e.fieldsClosed = true
		ip.wake(e)
		return true
	}
	src.Retired = src.Left != 0 // or a late sample could start an entity that waits for this message
	return src.Retired
}

// awaitsFields reports whether a departing entity may have changes still to show.
func (e *RenderedEntity) awaitsFields() bool {
	return len(e.reliable) > 0 && e.Born != 0 && !e.fieldsClosed
}
