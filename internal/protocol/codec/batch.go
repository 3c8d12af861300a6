package codec

import (
	"math/bits"
	"slices"

	"github.com/afterimage/afterimage/internal/protocol/entropy"
	"github.com/afterimage/afterimage/internal/schema"
)

const (
	// BatchSize is the most records that a Batch holds.
	BatchSize = 4 * vectorSize
	// Slack is how many lanes past the end of a row a Batch may read.
	Slack = 2
)

// A Ring holds an entity's recent rows, so many lanes apart. Their count is a power of two.
type Ring struct {
	Lanes                []int32 // with Slack after the last row, within its capacity
	Newest, Rows, Stride int32
}

func (r *Ring) at(back int32) int32 { return (r.Newest - back) & (r.Rows - 1) * r.Stride }

// A Spacing says how far back the samples of a basis lie. The newest is Lead back, and Gaps has a byte for each older
// one, lowest first, which says how far it is before the last. A zero ends them.
type Spacing struct {
	Lead int32
	Gaps uint64
}

// Start returns how the record of a steady entity begins, if that takes only one interval. See Batch.
func (c *Coder) Start(l *schema.Layout, row, base []int32, onCourse bool) (start entropy.Interval, ok bool) {
	c.scratch = append(c.scratch[:0], row...)
	c.blank = slices.Grow(c.blank[:0], len(l.Blobs))[:len(l.Blobs)]
	c.Write(c.intervals[:0])
	c.events(l, c.scratch, base, c.blank, &Basis{Offered: 1, Usable: 1, Blobs: c.blank, OnCourse: onCourse})
	c.intervals = c.End()
	return c.intervals[0], len(c.intervals) == 1
}

// A Batch writes what Coder.Delta would for entities that are steady: from the oldest sample up to the record they have
// not rested, teleported or folded a rotation differently, and their blobs are as in the newest sample. Where the
// processor can, it takes eight at once.
type Batch struct {
	layout  *schema.Layout
	count   int
	vectors [BatchSize / vectorSize]vector
	kernel  kernel
	coder   Coder
}

// NewBatch returns an empty Batch for a layout that has motions.
func NewBatch(l *schema.Layout) *Batch {
	b := &Batch{layout: l}
	b.kernel.init(l)
	return b
}

// Len returns how many records have been added.
func (b *Batch) Len() int { return b.count }

// Add takes the record of a ring's newest row. rows says where its basis lies in the ring, and ticks where in time,
// or in any unit that is a whole number of ticks.
func (b *Batch) Add(ring *Ring, rows, ticks Spacing, onCourse bool, start entropy.Interval) {
	v, i := &b.vectors[uint(b.count)/vectorSize], uint(b.count)%vectorSize
	v.lanes[i], v.newest[i], v.mask[i], v.stride[i] = ring.Lanes, ring.Newest, ring.Rows-1, ring.Stride
	v.rows.set(i, rows)
	v.ticks.set(i, ticks)
	v.class[i] = int32(classOf(1+(bits.Len64(rows.Gaps)+7)/8, onCourse))
	v.low[i], v.size[i] = start.Low, start.Size
	b.count++
}

// Encode appends the records to intervals, sets where each ends, and empties the Batch. cold says that the rings are
// probably in no cache.
func (b *Batch) Encode(intervals []entropy.Interval, ends *[BatchSize]int, cold bool) []entropy.Interval {
	if useKernel {
		b.locateAll(cold)
	}
	for first := 0; first < b.count; first += vectorSize {
		v, ends := &b.vectors[first/vectorSize], ends[first:min(first+vectorSize, b.count)]
		if useKernel {
			intervals = b.encodeVector(intervals, v, ends)
			continue
		}
		for i := range ends {
			intervals = b.encodeOne(intervals, v, i)
			ends[i] = len(intervals)
		}
	}
	b.count = 0
	return intervals
}

func (b *Batch) encodeOne(intervals []entropy.Interval, v *vector, i int) []entropy.Interval {
	c, l := &b.coder, b.layout
	ring, rows, ticks := v.ring(i), v.rows.get(i), v.ticks.get(i)
	basis := Basis{Lanes: ring.Lanes, class: class(v.class[i])}
	for n := range MaxBasis {
		basis.At[n], basis.Gaps[n] = ring.at(rows.Lead), ticks.Lead
		rows, ticks = Spacing{rows.Lead + int32(rows.Gaps&0xff), rows.Gaps >> 8}, Spacing{int32(ticks.Gaps & 0xff), ticks.Gaps >> 8}
	}
	c.scratch = append(c.scratch[:0], ring.Lanes[ring.at(0):][:l.MotionLanes]...)
	c.Write(intervals)
	c.Continue(entropy.Interval{Low: v.low[i], Size: v.size[i]})
	c.motions(l, c.scratch, &basis)
	c.lowHalves(l, c.scratch, basis.row(0))
	return c.End()
}
