package mirror

import (
	"bytes"
	"reflect"
	"slices"

	"github.com/afterimage/afterimage/internal/cluster/checkpoint"
	"github.com/afterimage/afterimage/internal/files/persist"
	"github.com/afterimage/afterimage/internal/protocol/entropy"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/server"
	"github.com/afterimage/afterimage/internal/server/world"
)

// A Sender writes the frames for one other region.
type Sender struct {
	// Parcels go with the next frame.
	Parcels []server.Forwarded

	coder
	// twins are in the receiver's order. Those from known on are new to it.
	twins []*Twin
	known int
	byID  map[uint64]*Twin
	seq   int64
	fresh bool

	next    state
	packed  []byte
	stower  persist.Writer
	words   []entropy.Interval
	encoder entropy.Encoder
}

// NewSender returns a Sender at a fresh start.
func NewSender(types []server.Unrestricted) *Sender {
	return &Sender{coder: coder{types: types}, byID: map[uint64]*Twin{}, fresh: true}
}

// Restart forgets what the receiver has. Offer the dormant entities too before the next frame.
func (s *Sender) Restart() {
	clear(s.byID)
	s.twins, s.known, s.fresh = nil, 0, true
}

// Fresh reports whether the next frame is a fresh start.
func (s *Sender) Fresh() bool { return s.fresh }

// Idle reports whether there is nothing to tell.
func (s *Sender) Idle() bool { return len(s.twins) == 0 && len(s.Parcels) == 0 }

// Offer has an entity in the frame of a tick. One that is not offered drops out, unless it is dormant.
func (s *Sender) Offer(e *world.Entity, epoch uint32, tick int64) {
	t := s.byID[e.ID]
	if t == nil {
		t = &Twin{ID: e.ID, Kind: e.Kind.Index}
		s.byID[e.ID], s.twins = t, append(s.twins, t)
	}
	t.entity, t.epoch, t.offeredIn = e, epoch, tick
}

// Frame returns the news of a tick. It fills in the header's Seq and Fresh.
func (s *Sender) Frame(h Header) []byte {
	s.Write(s.words[:0])
	kept := s.twins[:0]
	for _, t := range s.twins[:s.known] {
		if s.update(t, h.Tick) {
			kept = append(kept, t)
		} else {
			delete(s.byID, t.ID)
		}
	}
	for _, t := range s.twins[s.known:] {
		s.Flag(true, chanceEven)
		s.codeID(t.ID)
		s.Bounded(t.Kind, len(s.types)-1)
		s.capture(t)
		s.code(t, &s.next, h.Tick)
		kept = append(kept, t)
	}
	s.Flag(false, chanceEven)
	clear(s.twins[len(kept):])
	s.twins, s.known, s.words = kept, len(kept), s.End()

	const spare = 16
	s.encoder.Reset(entropy.Cost(s.words)/entropy.CostUnit/8 + spare)
	s.encoder.Intervals(s.words)
	parcels, _ := persist.Marshal(&s.Parcels) // they have no depth
	h.Seq, h.Fresh = s.seq, s.fresh
	s.seq, s.fresh, s.Parcels = s.seq+1, false, nil
	return append(wire.AppendBytes(h.append(nil), parcels), s.encoder.Finish()...)
}

// update reports whether the twin stays.
func (s *Sender) update(t *Twin, tick int64) bool {
	fate, news := t.fate(tick), false
	if fate == stays && t.offeredIn == tick {
		s.capture(t)
		news = !slices.Equal(s.next.row, t.row) || !slices.EqualFunc(s.next.blobs, t.blobs, bytes.Equal) ||
			!t.sameBesides(&s.next)
	}
	if s.Flag(news, t.chanceOfNews(s.types[t.Kind].Layout)) {
		s.code(t, &s.next, tick)
	} else if s.Flag(fate != stays, chanceRare) {
		s.Uniform(uint32(fate), uint32(HandedOver))
	}
	return fate == stays
}

func (t *Twin) chanceOfNews(l *schema.Layout) uint32 {
	if l.Status(t.row).Resting() {
		return chanceRare
	}
	return entropy.Certain - chanceRare
}

func (t *Twin) fate(tick int64) Fate {
	switch e := t.entity; {
	case e.ID == t.ID && (e.Mirrored || e.Elsewhere):
		return HandedOver
	case e.ID != t.ID || e.Dead:
		return Destroyed
	case t.offeredIn != tick && !e.Dormant:
		return OutOfRange
	}
	return stays
}

// capture sets next to the twin's entity.
func (s *Sender) capture(t *Twin) {
	e, typ, next := t.entity, &s.types[t.Kind], &s.next
	l := typ.Layout
	if t.count == 0 {
		t.row, t.blobs = append(typ.ZeroRow(), 0), make([][]byte, len(l.Blobs))
	}
	next.row, next.blobs = append(next.row[:0], t.row...), append(next.blobs[:0], t.blobs...)
	typ.Quantize(e.Value, next.row, nil)
	resting := l.MotionLanes == 0 || t.count > 0 && slices.Equal(next.row[:l.MotionLanes], t.row[:l.MotionLanes])
	l.SetStatus(next.row, schema.NewStatus(e.Teleports()%schema.Reattachment, resting))
	for i, was := range next.blobs {
		if s.packed = typ.AppendBlob(s.packed[:0], i, e.Value, was, nil); !bytes.Equal(s.packed, was) {
			next.blobs[i] = slices.Clone(s.packed)
		}
	}
	next.refs, next.facts, next.local = typ.AppendRefs(next.refs[:0], e.Value), t.facts, nil
	if facts := checkpoint.FactsOf(e, t.epoch); t.count == 0 || !facts.Equal(&t.Facts) {
		t.Facts = facts
		next.facts, _ = persist.Marshal(&t.Facts) // they have no depth
	}
	// A rule may decide by any field.
	if len(e.Kind.Rules) > 0 && len(typ.Local) > 0 {
		s.stower.Reset()
		s.stower.PutFields(reflect.NewAt(typ.Go, e.Value).Elem(), typ.Local)
		next.local = s.stower.Bytes
	}
}
