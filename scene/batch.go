// Package scene tells an engine about only what has visibly moved, once a frame. It needs no network.
//
// A [Rig] describes a tree of bones and parts. Each [Model] of it adds the parts that have moved past its
// [Thresholds] to a [Batch], which the game flushes into its engine. An [Updater] spreads the work on minor objects
// over frames. Nothing here is safe for concurrent use.
package scene

import (
	"fmt"
	"slices"

	"github.com/afterimage/afterimage/geom"
)

// A Part is the game's number for something that the engine draws, such as its row in an instance buffer. Keep the
// numbers dense, and below 2²⁴: a Batch holds four bytes for each up to the highest.
type Part uint32

const maxParts = 1 << 24

// A Batch gathers one frame's moves. The zero value is ready to use.
type Batch struct {
	moves, spare moves
	// rows is indexed by Part. An entry counts only if that row names the part, so a flush need not clear it.
	rows []uint32
}

type moves struct {
	parts      []Part
	transforms []geom.Transform
}

// Move sets where a part is to go, in place of any earlier move since the last flush.
func (b *Batch) Move(part Part, to geom.Transform) {
	if int64(part) >= int64(len(b.rows)) {
		b.grow(part)
	}
	m := &b.moves
	if row := b.rows[part]; m.holds(row, part) {
		m.transforms[row] = to
		return
	}
	b.rows[part] = uint32(len(m.parts))
	m.parts = append(m.parts, part)
	m.transforms = append(m.transforms, to)
}

func (m *moves) holds(row uint32, part Part) bool {
	return int(row) < len(m.parts) && m.parts[row] == part
}

func (b *Batch) grow(part Part) {
	if part >= maxParts {
		panic(fmt.Sprintf("scene: part %d is not below %d; number the parts from 0", part, maxParts))
	}
	b.rows = append(b.rows, make([]uint32, int(part)+1-len(b.rows))...)
}

// Cancel takes back a part's move, if it has one, as when the part has been destroyed.
func (b *Batch) Cancel(part Part) {
	m := &b.moves
	if int64(part) >= int64(len(b.rows)) || !m.holds(b.rows[part], part) {
		return
	}
	row, last := b.rows[part], len(m.parts)-1
	m.parts[row], m.transforms[row], b.rows[m.parts[last]] = m.parts[last], m.transforms[last], row
	m.parts, m.transforms = m.parts[:last], m.transforms[:last]
}

// Flush empties the batch, and returns its moves as parallel slices in which no part appears twice. They hold until
// the next Flush, whatever is moved meanwhile.
func (b *Batch) Flush() ([]Part, []geom.Transform) {
	// Both buffers grow at once, so that only a record number of moves ever allocates.
	count := len(b.moves.parts)
	b.moves, b.spare = moves{slices.Grow(b.spare.parts[:0], count), slices.Grow(b.spare.transforms[:0], count)}, b.moves
	return b.spare.parts, b.spare.transforms
}
