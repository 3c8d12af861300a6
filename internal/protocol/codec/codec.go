// Package codec turns one entity's state into a symbol group and back: whole, or as its residual from a forecast that
// both ends make from samples that both hold.
//
// Each function of Coder serves both directions (see entropy.SymbolCoder), so they cannot differ. A Batch writes the
// same intervals for moving entities, several at a time. Start reading at Coder.Delta.
package codec

import (
	"bytes"
	"math"
	"math/bits"
	"slices"

	"github.com/afterimage/afterimage/internal/protocol/entropy"
	"github.com/afterimage/afterimage/internal/schema"
)

// A Coder holds scratch space, so each goroutine needs its own. Its methods store to the row and blobs in both
// directions, so a writer passes copies.
type Coder struct {
	entropy.SymbolCoder
	// FieldBits, if set while reading, adds up the bits spent on each top-level field.
	FieldBits  []float64
	attributed float64

	scratch   []int32
	blank     [][]byte
	intervals []entropy.Interval
	patch     []byte
}

const (
	chanceRare    = entropy.Certain / 256
	chanceUnusual = entropy.Certain / 40
	chanceEven    = entropy.Certain / 2
	chanceLikely  = chanceEven * 7 / 4
)

// Whole codes a state with no basis.
func (c *Coder) Whole(l *schema.Layout, row []int32, blobs [][]byte) {
	status := l.Status(row)
	l.SetStatus(row, schema.NewStatus(c.optional(status.Teleports()), c.Flag(status.Resting(), chanceEven)))
	c.attribute(noField)
	for i, lane := range l.Lanes {
		row[i] = c.plainLane(row[i], lane)
		c.attribute(lane.Field)
	}
	for i, blob := range l.Blobs {
		c.Blob(&blobs[i], nil, blob.MaxBytes)
		c.attribute(blob.Field)
	}
}

// Delta codes a state against a basis of at least one sample, which it changes.
func (c *Coder) Delta(l *schema.Layout, row []int32, blobs [][]byte, b *Basis) {
	base := b.row(0)
	c.events(l, row, base, blobs, b)
	if c.Failed() {
		return
	}
	b.trim(l, row, &c.scratch)
	c.motions(l, row, b)
	c.lowHalves(l, row, base)
}

// events codes all of a delta but the axes of its motions.
func (c *Coder) events(l *schema.Layout, row, base []int32, blobs [][]byte, b *Basis) {
	was, is := l.Status(base), l.Status(row)
	jumps, blobs := is.Teleports()-was.Teleports(), blobs[:len(l.Blobs)]

	// One flag covers everything that seldom happens to an entity on the move.
	streaming := !was.Resting() && !b.OnCourse
	eventful := !c.Reading() && (b.Usable < b.Offered || jumps != 0 ||
		!slices.Equal(row[l.MotionLanes:len(l.Lanes)], base[l.MotionLanes:len(l.Lanes)]) ||
		!slices.EqualFunc(blobs, b.Blobs, bytes.Equal))
	chance := chanceIf(streaming, chanceUnusual, chanceEven/2)
	eventful = c.Flag(eventful, chanceIf(l.MotionLanes == 0, chanceLikely, chance))
	if eventful {
		forgotten := c.optional(uint32(b.Offered - b.Usable))
		if forgotten >= uint32(b.Offered) {
			c.Fail()
			return
		}
		b.Usable, jumps = b.Offered-int(forgotten), c.optional(jumps)
		c.attribute(noField)
		c.discretes(l, row, base)
		c.blobs(l, blobs, b.Blobs)
	} else {
		b.Usable, jumps = b.Offered, 0
		copy(row[l.MotionLanes:len(l.Lanes)], base[l.MotionLanes:])
		copy(blobs, b.Blobs)
	}

	resting := l.MotionLanes == 0 || c.Flag(is.Resting(), chanceIf(streaming && !eventful, chanceUnusual/2, chanceEven/2))
	l.SetStatus(row, schema.NewStatus(was.Teleports()+jumps, resting))
	c.attribute(noField)
	for i := range l.Motions {
		if m := &l.Motions[i]; m.IsFolded() {
			row[m.Lane] = c.largestComponent(row[m.Lane], base[m.Lane])
			c.attribute(l.Lanes[m.Lane].Field)
		}
	}
}

func (c *Coder) blobs(l *schema.Layout, blobs, base [][]byte) {
	for i, blob := range l.Blobs {
		if c.Flag(!c.Reading() && !bytes.Equal(blobs[i], base[i]), chanceEven/2) {
			c.Blob(&blobs[i], base[i], blob.MaxBytes)
		} else {
			blobs[i] = base[i]
		}
		c.attribute(blob.Field)
	}
}

const noField = -1

// attribute counts the bits read since the last call towards a field.
func (c *Coder) attribute(field int) {
	if c.FieldBits != nil {
		c.addFieldBits(field)
	}
}

//go:noinline
func (c *Coder) addFieldBits(field int) {
	position := c.Position()
	if field != noField {
		c.FieldBits[field] += position - c.attributed
	}
	c.attributed = position
}

func chanceIf(condition bool, then, otherwise uint32) uint32 {
	if condition {
		return then
	}
	return otherwise
}

// optional codes a number that is nearly always zero.
func (c *Coder) optional(v uint32) uint32 {
	if !c.Flag(v != 0, chanceEven/8) {
		return 0
	}
	return 1 + c.Natural(v-1)
}

func (c *Coder) discretes(l *schema.Layout, row, base []int32) {
	// About one lane is expected to change, however many there are.
	chance := uint32(max(entropy.Certain/(len(l.Lanes)-l.MotionLanes+1), chanceRare))
	for i := l.MotionLanes; i < len(l.Lanes); i++ {
		lane := l.Lanes[i]
		switch step := row[i] - base[i]; {
		case !c.Flag(step != 0, chance):
			row[i] = base[i]
		case spanOf(lane) == 1:
			row[i] = lane.Min + lane.Max - base[i]
		case spanOf(lane) > 255 && c.Flag(isSmall(step, lane), chanceEven):
			row[i] = c.within(int64(base[i]+c.Signed(step)), lane)
		default:
			row[i] = c.plainLane(row[i], lane)
		}
		c.attribute(lane.Field)
	}
}

// plainLane costs what bit packing would, or less for a small value in a lane without bounds.
func (c *Coder) plainLane(v int32, lane schema.Lane) int32 {
	if spanOf(lane) >= math.MaxUint32-1 && c.Flag(isSmall(v, lane), chanceEven*3/2) {
		return c.within(int64(c.Signed(v)), lane)
	}
	return lane.Min + int32(c.Uniform(uint32(v-lane.Min), spanOf(lane)))
}

// isSmall reports whether Signed beats a uniform code for v.
func isSmall(v int32, lane schema.Lane) bool {
	const lengthBits = 5
	return bits.Len32(uint32(v<<1^v>>31))+lengthBits < bits.Len32(spanOf(lane))
}

func spanOf(lane schema.Lane) uint32 { return uint32(lane.Max - lane.Min) }

// within refuses a decoded value that the lane cannot hold.
func (c *Coder) within(v int64, lane schema.Lane) int32 {
	if v < int64(lane.Min) || v > int64(lane.Max) {
		c.Fail()
		return lane.Min
	}
	return int32(v)
}
