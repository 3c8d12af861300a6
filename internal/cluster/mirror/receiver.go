package mirror

import (
	"errors"
	"reflect"
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage/internal/files/persist"
	"github.com/afterimage/afterimage/internal/protocol/entropy"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/server"
)

// A Listener is told what a frame says of each entity.
type Listener interface {
	Changed(t *Entity)
	Ended(t *Entity, reason EndReason)
}

// A Receiver reads the frames of one other region.
type Receiver struct {
	coder
	entities []*Entity
	// last is the header of the last frame that was read.
	last  Header
	lost  bool
	build int64

	decoder entropy.Decoder
	next    state
}

// NewReceiver returns a Receiver that awaits a fresh start.
func NewReceiver(types []server.Unrestricted, build int64) *Receiver {
	return &Receiver{coder: coder{types: types}, build: build, lost: true}
}

// Last returns the header of the last frame that was read.
func (r *Receiver) Last() *Header { return &r.last }

// Len counts the entities.
func (r *Receiver) Len() int { return len(r.entities) }

// Lost reports whether a frame is missing, or none has been read, so that only a fresh start can be read.
func (r *Receiver) Lost() bool { return r.lost }

// Outdates reports whether a frame is from a holder of the region that has since been replaced.
func (r *Receiver) Outdates(f *Frame) bool { return f.Epoch < r.last.Epoch }

// Read tells the listener a frame's changes. It skips a frame that follows a gap.
func (r *Receiver) Read(f *Frame, to Listener) error {
	var before []*Entity
	if f.Fresh && (f.ByName || f.Build == r.build) {
		before, r.entities, r.byName = r.entities, nil, f.ByName
	} else if f.Fresh || r.lost || f.Epoch != r.last.Epoch || f.Seq != r.last.Seq+1 {
		r.lost = true
		return nil
	}
	r.last = f.Header
	r.decoder.Reset(f.body)
	r.coder.Read(&r.decoder)
	r.entities = slices.DeleteFunc(r.entities, func(m *Entity) bool { return !r.update(m, f.Tick, to) })
	for !r.Failed() && r.Flag(false, chanceEven) {
		m := &Entity{ID: r.codeID(0), Kind: r.codeKind(0)}
		r.entities = append(r.entities, m)
		r.take(m, f.Tick, to)
	}
	r.End()
	r.endMissing(before, to)
	r.lost = r.Failed()
	if r.lost {
		return ErrDamaged
	}
	return nil
}

// endMissing follows a fresh start. The entities that it lacks may have gone to another region.
func (r *Receiver) endMissing(before []*Entity, to Listener) {
	if len(before) == 0 {
		return
	}
	present := make(map[uint64]bool, len(r.entities))
	for _, m := range r.entities {
		present[m.ID] = true
	}
	for _, m := range before {
		if !present[m.ID] {
			to.Ended(m, HandedOver)
		}
	}
}

// update reports whether the entity stays.
func (r *Receiver) update(m *Entity, tick int64, to Listener) bool {
	switch {
	case r.Failed():
	case r.Flag(false, r.chanceOfChange(m)):
		r.take(m, tick, to)
	case r.Flag(false, chanceRare):
		to.Ended(m, EndReason(r.Uniform(0, uint32(HandedOver))))
		return false
	}
	return true
}

func (r *Receiver) take(m *Entity, tick int64, to Listener) {
	facts := m.facts
	if !r.byName {
		l := r.types[m.Kind].Layout
		r.next.row = slices.Grow(r.next.row[:0], l.Width())[:l.Width()]
		r.next.blobs = slices.Grow(r.next.blobs[:0], len(l.Blobs))[:len(l.Blobs)]
	}
	r.code(m, &r.next, tick)
	if !slices.Equal(facts, m.facts) && persist.Unmarshal(m.facts, &m.Facts) != nil || r.byName && r.readSummary(m) != nil {
		r.Fail()
	}
	if !r.Failed() && m.Kind != UnknownKind {
		to.Changed(m)
	}
}

// Parent returns the ID in the entity's parent field, or 0.
func (m *Entity) Parent(typ *server.Unrestricted) uint64 {
	switch {
	case !typ.Layout.Attachable:
		return 0
	case m.summary != nil:
		return m.summary.Parent
	case len(m.refs) == 0:
		return 0
	}
	return m.refs[0]
}

// Teleports differs between two frames if the entity has jumped.
func (m *Entity) Teleports(typ *server.Unrestricted) uint32 {
	if m.summary != nil {
		return m.summary.Teleports % schema.Reattachment
	}
	return typ.Layout.Status(m.row).Teleports() &^ asleepBit
}

// Asleep reports whether the entity's keeper has it asleep.
func (m *Entity) Asleep(typ *server.Unrestricted) bool {
	if m.summary != nil {
		return m.summary.Asleep
	}
	return typ.Layout.Status(m.row).Teleports()&asleepBit != 0
}

// Write sets a value to the entity's.
func (m *Entity) Write(typ *server.Unrestricted, value unsafe.Pointer) (err error) {
	if m.summary != nil {
		return m.writeByName(typ, value)
	}
	typ.SetRow(value, m.row)
	for i, blob := range m.blobs {
		err = errors.Join(err, typ.SetBlob(value, i, blob))
	}
	typ.SetRefs(value, m.refs)
	if len(m.local) == 0 {
		return err
	}
	return errors.Join(err, persist.NewReader(m.local).GetFields(reflect.NewAt(typ.Go, value).Elem(), typ.Local))
}
