package interpolate

import (
	"slices"

	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
)

// Reliable fields take their first values from a sample. After that they change only by letter, so none is skipped.

// withReliable returns a row whose reliable lanes are those that the actor shows, in scratch space if they differ.
func (ip *Interpolator) withReliable(a *RenderedEntity, l *schema.Layout, row []int32) []int32 {
	if len(a.reliable) != len(l.Reliable) || len(l.Reliable) == 0 {
		return row
	}
	ip.row = append(ip.row[:0], row...)
	for i, lane := range l.Reliable {
		ip.row[lane] = a.reliable[i]
	}
	return ip.row
}

// ApplyFields takes a letter from the field stream. It returns false if the letter must wait for its entity.
func (ip *Interpolator) ApplyFields(letter *wire.Message) (done bool, err error) {
	if len(letter.Refs) != 1 {
		return false, wire.ErrDamaged
	}
	name := letter.Refs[0]
	if letter.Type == wire.FieldsClosed {
		return ip.closeFields(name), nil
	}
	a, reached := ip.Reached(name, 0)
	if a == nil {
		return reached || ip.overtaken(name, letter.Frame), nil
	}
	s := wire.Scanner{Rest: letter.Body}
	p := a.view.Binding.For(schema.Viewer(s.Number(int64(schema.Teammate))))
	if letter.Frame <= a.reliableSince {
		return true, s.Err()
	}
	if p != a.projection {
		// The change of viewer is still to be shown, unless another has overtaken it.
		return a.Left != 0 || a.Samples[len(a.Samples)-1].OldestBaseline > letter.Frame, s.Err()
	}
	l := p.Layout
	ip.row = append(append(ip.row[:0], make([]int32, l.MotionLanes)...), a.discrete...)
	a.reliable, a.fieldsFrame = a.reliable[:0], letter.Frame
	for _, lane := range l.Reliable {
		ip.row[lane] = s.Lane(l.Lanes[lane])
		a.reliable = append(a.reliable, ip.row[lane])
	}
	if lanes := ip.row[l.MotionLanes:]; s.Err() == nil && !slices.Equal(lanes, a.discrete) {
		copy(a.discrete, lanes)
		a.view.beginChange(a)
		p.SetDiscrete(a.Value, ip.row)
		a.view.endChange(a)
	}
	return true, s.Err()
}

// overtaken reports whether an actor that is held off the screen will start from a sample that has a frame's fields.
// Its letter must not hold up the stream, on which whatever it waits for may wait in turn.
func (ip *Interpolator) overtaken(name wire.NetID, frame int64) bool {
	e := ip.replica.Find(name.Slot, name.Born)
	if e == nil || e.Born != name.Born || e.User == nil {
		return false
	}
	i := e.Search(ip.replica.DrawnFrame)
	if i < 0 || e.Samples[i].Frame < frame {
		return false
	}
	e.User.(*RenderedEntity).fieldsFrame = frame
	return true
}

// fieldsLag reports whether a change of reliable fields up to a frame, which the actor has reached, is still to come.
func (a *RenderedEntity) fieldsLag(frame int64) bool {
	i := a.Search(max(a.Shown.Frame, a.Confirmed))
	if i < 0 || len(a.reliable) == 0 || max(a.fieldsFrame, a.reliableSince) >= frame || a.fieldsClosed {
		return false
	}
	s := &a.Samples[i]
	return !slices.Equal(a.reliable, a.Layout(s).ReliableLanes(nil, a.Row(s)))
}

func (ip *Interpolator) closeFields(name wire.NetID) (done bool) {
	e := ip.replica.Find(name.Slot, name.Born)
	if e == nil || e.Born != name.Born {
		_, over := ip.Reached(name, 0)
		return over
	}
	if a, _ := e.User.(*RenderedEntity); a != nil {
		a.fieldsClosed = true
		ip.wake(a)
		return true
	}
	e.Retired = e.Left != 0 // or a late sample could start an actor that waits for this letter
	return e.Retired
}

// awaitsFields reports whether a departing actor may have changes still to show.
func (a *RenderedEntity) awaitsFields() bool {
	return len(a.reliable) > 0 && a.Born != 0 && !a.fieldsClosed
}
