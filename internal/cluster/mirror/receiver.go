package mirror

import (
	"errors"
	"reflect"
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage/internal/files/persist"
	"github.com/afterimage/afterimage/internal/protocol/entropy"
	"github.com/afterimage/afterimage/internal/server"
)

// A Listener hears what a frame says of each entity.
type Listener interface {
	Changed(t *Twin)
	Ended(t *Twin, fate Fate)
}

// A Receiver reads the frames of one other region.
type Receiver struct {
	coder
	twins []*Twin
	// last is the header of the last frame that was read.
	last Header
	lost bool

	decoder entropy.Decoder
	next    state
}

// NewReceiver returns a Receiver that awaits a fresh start.
func NewReceiver(types []server.Unrestricted) *Receiver { return &Receiver{coder: coder{types: types}} }

// Len counts the entities.
func (r *Receiver) Len() int { return len(r.twins) }

// Lost reports whether a frame is missing, so that only a fresh start can be read.
func (r *Receiver) Lost() bool { return r.lost }

// Outdates reports whether a frame is from a holder of the region that has since been replaced.
func (r *Receiver) Outdates(f *Frame) bool { return f.Epoch < r.last.Epoch }

// Read tells the listener a frame's news, unless that is of no use.
func (r *Receiver) Read(f *Frame, to Listener) error {
	var before []*Twin
	if f.Fresh {
		before, r.twins = r.twins, nil
	} else if r.lost || f.Epoch != r.last.Epoch || f.Seq != r.last.Seq+1 {
		r.lost = true
		return nil
	}
	r.last = f.Header
	r.decoder.Reset(f.body)
	r.coder.Read(&r.decoder)
	r.twins = slices.DeleteFunc(r.twins, func(t *Twin) bool { return !r.update(t, f.Tick, to) })
	for !r.Failed() && r.Flag(false, chanceEven) {
		t := &Twin{ID: r.codeID(0), Kind: r.Bounded(0, len(r.types)-1)}
		r.twins = append(r.twins, t)
		r.take(t, f.Tick, to)
	}
	r.End()
	r.endMissing(before, to)
	if r.lost = r.Failed(); r.lost {
		return ErrDamaged
	}
	return nil
}

// endMissing follows a fresh start. What became of the entities that it lacks is not known.
func (r *Receiver) endMissing(before []*Twin, to Listener) {
	if len(before) == 0 {
		return
	}
	present := make(map[uint64]bool, len(r.twins))
	for _, t := range r.twins {
		present[t.ID] = true
	}
	for _, t := range before {
		if !present[t.ID] {
			to.Ended(t, OutOfRange)
		}
	}
}

// update reports whether the twin stays.
func (r *Receiver) update(t *Twin, tick int64, to Listener) bool {
	switch {
	case r.Failed():
	case r.Flag(false, t.chanceOfNews(r.types[t.Kind].Layout)):
		r.take(t, tick, to)
	case r.Flag(false, chanceRare):
		to.Ended(t, Fate(r.Uniform(0, uint32(HandedOver))))
		return false
	}
	return true
}

func (r *Receiver) take(t *Twin, tick int64, to Listener) {
	l, facts := r.types[t.Kind].Layout, t.facts
	r.next.row = slices.Grow(r.next.row[:0], l.Width())[:l.Width()]
	r.next.blobs = slices.Grow(r.next.blobs[:0], len(l.Blobs))[:len(l.Blobs)]
	r.code(t, &r.next, tick)
	if !slices.Equal(facts, t.facts) && persist.Unmarshal(t.facts, &t.Facts) != nil {
		r.Fail()
	}
	if !r.Failed() {
		to.Changed(t)
	}
}

// Parent returns the ID in the twin's parent field, or 0.
func (t *Twin) Parent(typ *server.Unrestricted) uint64 {
	if !typ.Layout.Attachable || len(t.refs) == 0 {
		return 0
	}
	return t.refs[0]
}

// Teleports differs between two frames if the entity has jumped.
func (t *Twin) Teleports(typ *server.Unrestricted) uint32 {
	return typ.Layout.Status(t.row).Teleports()
}

// Write sets a value to the twin's.
func (t *Twin) Write(typ *server.Unrestricted, value unsafe.Pointer) (err error) {
	typ.SetRow(value, t.row)
	for i, blob := range t.blobs {
		err = errors.Join(err, typ.SetBlob(value, i, blob))
	}
	if typ.SetRefs(value, t.refs); len(t.local) == 0 {
		return err
	}
	// They go by name, since builds that differ only in these fields mirror to each other.
	return errors.Join(err, persist.NewReader(t.local).GetFields(reflect.NewAt(typ.Go, value).Elem(), typ.Local))
}
