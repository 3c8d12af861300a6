package mirror

import (
	"bytes"
	"reflect"
	"slices"

	"github.com/afterimage/afterimage/internal/files/persist"
	"github.com/afterimage/afterimage/internal/protocol/entropy"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/server"
	"github.com/afterimage/afterimage/internal/server/checkpoint"
	"github.com/afterimage/afterimage/internal/server/world"
)

// A Sender writes the frames for one other region.
type Sender struct {
	coder
	// entities are in the receiver's order. Those from known on are new to it.
	entities []*Entity
	known    int
	byID     map[uint64]*Entity
	seq      int64
	fresh    bool

	next        state
	packed      []byte
	localWriter persist.Writer
	fields      []int
	intervals   []entropy.Interval
	encoder     entropy.Encoder
}

// NewSender returns a Sender at a fresh start.
func NewSender(types []server.Unrestricted) *Sender {
	return &Sender{coder: coder{types: types}, byID: map[uint64]*Entity{}, fresh: true}
}

// Restart forgets what the receiver has, and says whether that is of another build. Offer the dormant entities too
// before the next frame.
func (s *Sender) Restart(byName bool) {
	clear(s.byID)
	s.byName = byName
	s.entities, s.known, s.fresh = nil, 0, true
}

// Fresh reports whether the next frame is a fresh start.
func (s *Sender) Fresh() bool { return s.fresh }

// Idle reports whether there is nothing to send.
func (s *Sender) Idle() bool { return len(s.entities) == 0 }

// Seq returns that of the next frame.
func (s *Sender) Seq() int64 { return s.seq }

// Offer includes an entity in the frame of a tick. One that is not offered drops out, unless it is dormant.
func (s *Sender) Offer(e *world.Entity, epoch uint32, tick int64) {
	m := s.byID[e.ID]
	if m == nil {
		m = &Entity{ID: e.ID, Kind: e.Kind.Index}
		s.byID[e.ID], s.entities = m, append(s.entities, m)
	}
	m.entity, m.epoch, m.offeredIn = e, epoch, tick
}

// Frame encodes the changes of a tick. It fills in the header's Seq, Fresh and ByName.
func (s *Sender) Frame(h Header, messages []server.Forwarded) []byte {
	s.Write(s.intervals[:0])
	kept := s.entities[:0]
	for _, m := range s.entities[:s.known] {
		if s.update(m, h.Tick) {
			kept = append(kept, m)
		} else {
			delete(s.byID, m.ID)
		}
	}
	for _, m := range s.entities[s.known:] {
		s.Flag(true, chanceEven)
		s.codeID(m.ID)
		s.codeKind(m.Kind)
		s.capture(m)
		s.code(m, &s.next, h.Tick)
		kept = append(kept, m)
	}
	s.Flag(false, chanceEven)
	clear(s.entities[len(kept):])
	s.entities, s.known, s.intervals = kept, len(kept), s.End()

	const spare = 16
	s.encoder.Reset(entropy.Cost(s.intervals)/entropy.CostUnit/8 + spare)
	s.encoder.Intervals(s.intervals)
	forwarded, _ := persist.Marshal(&messages) // only deep nesting fails
	h.Seq, h.Fresh, h.ByName = s.seq, s.fresh, s.byName
	s.seq, s.fresh = s.seq+1, false
	return append(wire.AppendBytes(h.append(nil), forwarded), s.encoder.Finish()...)
}

// update reports whether the entity stays.
func (s *Sender) update(m *Entity, tick int64) bool {
	reason, changed := m.reason(tick), false
	if reason == stays && m.offeredIn == tick {
		s.capture(m)
		changed = !slices.Equal(s.next.row, m.row) || !slices.EqualFunc(s.next.blobs, m.blobs, bytes.Equal) ||
			!m.sameExtras(&s.next)
	}
	if s.Flag(changed, s.chanceOfChange(m)) {
		s.code(m, &s.next, tick)
	} else if s.Flag(reason != stays, chanceRare) {
		s.Uniform(uint32(reason), uint32(HandedOver))
	}
	return reason == stays
}

func (m *Entity) reason(tick int64) EndReason {
	switch e := m.entity; {
	case e.ID == m.ID && (e.Mirrored || e.Elsewhere):
		return HandedOver
	case e.ID != m.ID || e.Dead:
		return Destroyed
	case m.offeredIn != tick && !e.Dormant:
		return OutOfRange
	}
	return stays
}

// capture sets next to the present state of the world's entity.
func (s *Sender) capture(m *Entity) {
	if s.byName {
		s.captureByName(m)
	} else {
		s.captureRow(m)
	}
	if facts := checkpoint.FactsOf(m.entity, m.epoch); m.facts == nil || !facts.Equal(&m.Facts) {
		m.Facts = facts
		s.next.facts, _ = persist.Marshal(&m.Facts) // only deep nesting fails
	}
}

func (s *Sender) captureRow(m *Entity) {
	e, typ, next := m.entity, &s.types[m.Kind], &s.next
	l := typ.Layout
	if m.count == 0 {
		m.row, m.blobs = append(typ.ZeroRow(), 0), make([][]byte, len(l.Blobs))
	}
	next.row, next.blobs = append(next.row[:0], m.row...), append(next.blobs[:0], m.blobs...)
	typ.Quantize(e.Value, next.row, nil)
	resting := l.MotionLanes == 0 || m.count > 0 && slices.Equal(next.row[:l.MotionLanes], m.row[:l.MotionLanes])
	jumps := e.Teleports() % schema.Reattachment
	if e.Asleep {
		jumps |= asleepBit
	}
	l.SetStatus(next.row, schema.NewStatus(jumps, resting))
	for i, was := range next.blobs {
		s.packed = typ.AppendBlob(s.packed[:0], i, e.Value, was, nil)
		if !bytes.Equal(s.packed, was) {
			next.blobs[i] = slices.Clone(s.packed)
		}
	}
	next.refs, next.facts, next.local = typ.AppendRefs(next.refs[:0], e.Value), m.facts, nil
	// A rule may decide by any field.
	if len(e.Kind.Rules) > 0 && len(typ.Local) > 0 {
		s.localWriter.Reset()
		s.localWriter.PutFields(reflect.NewAt(typ.Go, e.Value).Elem(), typ.Local)
		next.local = s.localWriter.Bytes
	}
}
