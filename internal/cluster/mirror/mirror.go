// Package mirror streams the entities near a border from one region to another, with the codec that clients get.
//
// The link between servers keeps order and seldom loses, so each frame builds on the one before, and both ends hold the
// same Entity after it. After a gap the receiver reads nothing until a fresh start. Start reading at Sender.Frame.
package mirror

import (
	"errors"
	"math"
	"slices"

	"github.com/afterimage/afterimage/internal/protocol/codec"
	"github.com/afterimage/afterimage/internal/protocol/entropy"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/server"
	"github.com/afterimage/afterimage/internal/server/checkpoint"
	"github.com/afterimage/afterimage/internal/server/world"
)

// ErrDamaged reports a frame that no region of this build writes.
var ErrDamaged = errors.New("a mirror frame cannot be decoded")

// An EndReason is why an entity is no longer mirrored.
type EndReason uint8

// The reasons.
const (
	stays EndReason = iota
	Destroyed
	OutOfRange
	// HandedOver entities may soon be mirrored by their next region.
	HandedOver
)

// An Entity is what both ends know of a mirrored entity.
type Entity struct {
	ID    uint64
	Kind  int
	Facts checkpoint.Facts
	state

	// past holds rows, newest first, for the codec to forecast from.
	past  [codec.MaxBasis][]int32
	ticks [codec.MaxBasis]int64
	count int
	// summary is set for an entity that has come by name.
	summary *summary

	// These are the sender's.
	entity    *world.Entity
	offeredIn int64
	epoch     uint32
}

// A state is an entity's value. Its blobs never change, so states share them.
type state struct {
	row   []int32
	blobs [][]byte
	refs  []uint64
	// facts are the Entity's, and local are the fields that the schema leaves out. Both are in persist's format.
	facts, local []byte
}

const (
	chanceRare = entropy.Certain / 64
	chanceEven = entropy.Certain / 2
	// maxPersisted bounds a state's facts, and its local fields.
	maxPersisted = math.MaxInt32 / 4
	// longestGap is the most ticks that a forecast looks back across.
	longestGap = 8
	// asleepBit lies above the count of teleports in a row's status.
	asleepBit = schema.Reattachment
)

// A coder codes entities in either direction.
type coder struct {
	codec.Coder
	types  []server.Unrestricted
	byName bool
	basis  codec.Basis
	lanes  []int32
}

// code takes next from the sender, or fills it in for the receiver. Either way the entity then holds it.
func (c *coder) code(m *Entity, next *state, tick int64) {
	if !c.byName {
		c.codeRow(m, next, tick)
	}
	if c.Flag(!m.sameExtras(next), chanceRare) {
		if !c.byName {
			c.codeRefs(&next.refs, c.types[m.Kind].Layout.MaxRefs)
		}
		c.Blob(&next.facts, m.facts, maxPersisted)
		c.Blob(&next.local, m.local, maxPersisted)
		m.refs, m.facts, m.local = slices.Clone(next.refs), next.facts, slices.Clone(next.local)
	}
}

func (c *coder) codeRow(m *Entity, next *state, tick int64) {
	l := c.types[m.Kind].Layout
	if m.count == 0 {
		c.Whole(l, next.row, next.blobs)
	} else {
		c.gatherBasis(m, tick)
		c.Delta(l, next.row, next.blobs, &c.basis)
	}
	m.blobs = append(m.blobs[:0], next.blobs...)
	m.remember(l, next.row, tick)
}

func (c *coder) codeKind(kind int) int {
	if c.byName {
		return kind
	}
	return c.Bounded(kind, len(c.types)-1)
}

func (c *coder) chanceOfChange(m *Entity) uint32 {
	switch {
	case c.byName:
		return chanceEven
	case c.types[m.Kind].Layout.Status(m.row).Resting():
		return chanceRare
	}
	return entropy.Certain - chanceRare
}

func (c *coder) gatherBasis(m *Entity, tick int64) {
	c.lanes, c.basis = c.lanes[:0], codec.Basis{Blobs: m.blobs, Offered: m.count, Usable: m.count, FrameGap: 1}
	for i, row := range m.past[:m.count] {
		c.basis.At[i], c.basis.Gaps[i] = int32(len(c.lanes)), int32(min(max(tick-m.ticks[i], 1), codec.MaxGap))
		c.lanes, tick = append(c.lanes, row...), m.ticks[i]
	}
	c.basis.Lanes = c.lanes
}

func (s *state) sameExtras(other *state) bool {
	return slices.Equal(s.refs, other.refs) && slices.Equal(s.facts, other.facts) && slices.Equal(s.local, other.local)
}

func (c *coder) codeRefs(refs *[]uint64, most int) {
	count := c.Bounded(len(*refs), most)
	if c.Reading() {
		*refs = make([]uint64, count)
	}
	for i, id := range *refs {
		(*refs)[i] = c.codeID(id)
	}
}

func (c *coder) codeID(id uint64) uint64 {
	return uint64(c.Bits(uint32(id>>32), 32))<<32 | uint64(c.Bits(uint32(id), 32))
}

func (m *Entity) remember(l *schema.Layout, row []int32, tick int64) {
	if l.Status(row).Resting() || tick-m.ticks[0] > longestGap {
		m.count = 0
	}
	last := min(m.count, codec.MaxBasis-1)
	m.row = m.past[last][:0]
	m.row = append(m.row, row...)
	copy(m.past[1:last+1], m.past[:last])
	copy(m.ticks[1:last+1], m.ticks[:last])
	m.past[0], m.ticks[0], m.count = m.row, tick, last+1
}
