// Package codec turns one entity's state into a phrase and back: whole, or as the surprise against samples that both
// ends hold. Each function serves both directions (see entropy.Phrase), so they cannot drift apart.
package codec

import (
	"bytes"
	"math"
	"math/bits"

	"github.com/afterimage/afterimage/internal/entropy"
	"github.com/afterimage/afterimage/internal/schema"
)

// MaxBasis is the most samples that a prediction looks at.
const MaxBasis = 8

// A Basis is what both ends know of an entity: its acknowledged samples, newest first.
type Basis struct {
	Rows  [MaxBasis][]int32
	Ticks [MaxBasis]int64
	Blobs [][]byte // of the newest
	// Offered counts the samples that the client holds. Usable is set for writing, and is fewer if the server has
	// forgotten some.
	Offered, Usable int
	// Tick is that of the sample being coded, and Previous that of the frame before it.
	Tick, Previous int64
	// OnCourse says that the client's own extrapolation was good enough until the previous frame.
	OnCourse bool
	// Outlook, if set, is the Survey of these samples. Only the newest of them is then needed.
	Outlook *Outlook
}

// A Coder holds scratch space, so each goroutine needs its own. Its methods store to the row and blobs in both
// directions, so a writer passes copies.
type Coder struct {
	entropy.Phrase
	// FieldBits, if set while reading, adds up the bits spent on each top-level field.
	FieldBits []float64
	metered   float64

	window  window
	outlook Outlook
	patch   []byte
}

const (
	chanceRare    = entropy.Certain / 256
	chanceUnusual = entropy.Certain / 40
	chanceEven    = entropy.Certain / 2
)

// Whole codes a state with no basis.
func (c *Coder) Whole(l *schema.Layout, row []int32, blobs [][]byte) {
	status := l.Status(row)
	l.SetStatus(row, schema.NewStatus(c.optional(status.Teleports()), c.Flag(status.Resting(), chanceEven)))
	c.charge(noField)
	for i, lane := range l.Lanes {
		row[i] = c.plainLane(row[i], lane)
		c.charge(lane.Field)
	}
	for i, blob := range l.Blobs {
		c.Blob(&blobs[i], nil, blob.MaxBytes)
		c.charge(blob.Field)
	}
}

// Delta codes a state against a basis of at least one sample.
func (c *Coder) Delta(l *schema.Layout, row []int32, blobs [][]byte, b *Basis) {
	base := b.Rows[0]
	was, is := l.Status(base), l.Status(row)
	jumps := is.Teleports() - was.Teleports()

	// One flag covers everything that seldom happens to an entity on the move.
	streaming := !was.Resting() && !b.OnCourse
	eventful := b.Usable < b.Offered || jumps != 0 || discreteChanged(l, row, base)
	if eventful = c.Flag(eventful, chanceIf(streaming, chanceUnusual, chanceEven/2)); eventful {
		b.Usable = b.Offered - int(c.optional(uint32(b.Offered-b.Usable)))
		if b.Usable < 1 {
			c.Fail()
			return
		}
		jumps = c.optional(jumps)
		c.charge(noField)
		c.discretes(l, row, base)
	} else {
		b.Usable, jumps = b.Offered, 0
		for i := l.MotionLanes; i < len(l.Lanes); i++ {
			row[i] = base[i]
		}
	}

	resting := true
	if l.MotionLanes > 0 {
		resting = c.Flag(is.Resting(), chanceIf(streaming && !eventful, chanceUnusual/2, chanceEven/2))
		c.charge(noField)
		c.motions(l, row, b, resting, jumps != 0)
	}
	c.charge(noField)
	l.SetStatus(row, schema.NewStatus(was.Teleports()+jumps, resting))

	for i, blob := range l.Blobs {
		if c.Flag(!bytes.Equal(blobs[i], b.Blobs[i]), chanceEven/4) {
			c.Blob(&blobs[i], b.Blobs[i], blob.MaxBytes)
		} else {
			blobs[i] = b.Blobs[i]
		}
		c.charge(blob.Field)
	}
}

const noField = -1

// charge puts the bits read since the last call down to a field.
func (c *Coder) charge(field int) {
	if c.FieldBits != nil {
		c.meter(field)
	}
}

//go:noinline
func (c *Coder) meter(field int) {
	position := c.Position()
	if field != noField {
		c.FieldBits[field] += position - c.metered
	}
	c.metered = position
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

func discreteChanged(l *schema.Layout, row, base []int32) bool {
	for i := l.MotionLanes; i < len(l.Lanes); i++ {
		if row[i] != base[i] {
			return true
		}
	}
	return false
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
		c.charge(lane.Field)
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
