package codec

import (
	"math/bits"

	"github.com/afterimage/afterimage/internal/protocol/entropy"
	"github.com/afterimage/afterimage/internal/schema"
)

// vectorSize is how many records the kernel takes at once: one for each 32 bits of a register.
const vectorSize = 8

type (
	ints   = [vectorSize]int32
	uints  = [vectorSize]uint32
	floats = [vectorSize]float32 //nolint:unused // the assembly uses it
)

// A vector holds what was added to a Batch, field by field.
type vector struct {
	lanes                [vectorSize][]int32
	newest, mask, stride ints
	rows, ticks          spacings
	class                ints
	low, size            uints
	// at says where each sample's row begins, and then the record's own.
	at [MaxBasis + 1]ints
}

func (v *vector) ring(i int) Ring { return Ring{v.lanes[i], v.newest[i], v.mask[i] + 1, v.stride[i]} }

type spacings struct {
	lead      ints
	low, high uints
}

func (s *spacings) set(i uint, to Spacing) {
	s.lead[i], s.low[i], s.high[i] = to.Lead, uint32(to.Gaps), uint32(to.Gaps>>32)
}

func (s *spacings) get(i int) Spacing {
	return Spacing{s.lead[i], uint64(s.high[i])<<32 | uint64(s.low[i])}
}

// A column is one lane of each record's samples, and then of its own row.
type column [MaxBasis + 1]ints

// A coded axis holds what Coder.axis would pass to Residual, and the interval that was open before it.
type coded struct {
	residuals, shapes ints
	low, size         uints
}

// A kernel is the memory of the vector routines. Its fields are those of the types with the same names.
//
//nolint:unused // the assembly uses them
type kernel struct {
	ended                     [MaxBasis]ints // masks of the records whose basis has no such sample
	weights                   weightTable    // by record, not by class
	perGap                    [MaxBasis]floats
	lead, accelerated, growth floats
	missed, expected          floats
	trends                    [maxAxes]trends
	blend                     blends

	// low and size are each record's last interval. Bit n of closed is set if one ended before the n-th axis.
	low, size, closed uints
	// unusual records have a residual that takes more than one step, or were not composed at all.
	unusual ints
	tables  *[256][64]uint16

	axes    []axes // by motion
	columns []column
	coded   []coded
	// composes is set if the axes are all that follows the start of a record, and closed has room for them.
	composes bool
}

//nolint:unused // as above
type trends struct{ velocity, latest, rough, curve, bend, mean, slope, still floats }

//nolint:unused // as above
type blends struct{ line, curve, rough, unrest, noise floats }

func (k *kernel) init(l *schema.Layout) {
	k.tables, k.axes, k.columns = &entropy.Tables, make([]axes, len(l.Motions)), make([]column, l.MotionLanes+3)
	k.composes = true
	for i := range k.axes {
		k.axes[i].set(l, &l.Motions[i])
		k.coded = append(k.coded, make([]coded, k.axes[i].count)...)
		k.composes = k.composes && k.axes[i].stride == 1 && len(k.coded) <= 32
	}
}

func (b *Batch) locateAll(cold bool) {
	for i := b.count; i%vectorSize != 0; i++ {
		v := &b.vectors[i/vectorSize]
		v.lanes[i%vectorSize], v.mask[i%vectorSize] = v.lanes[0], 0 // they are read, and so must point to memory
	}
	for i := 0; i*vectorSize < b.count; i++ {
		locate(&b.vectors[i])
		if cold {
			fetchRows(&b.vectors[i])
		}
	}
}

// encodeVector takes as many records as it has ends for.
func (b *Batch) encodeVector(intervals []entropy.Interval, v *vector, ends []int) []entropy.Interval {
	k := &b.kernel
	loadTimings(k, v)
	for lane := 0; lane < b.layout.MotionLanes; lane += 4 {
		loadColumns(v, (*[4]column)(k.columns[lane:]), lane)
	}
	for i, first := 0, 0; i < len(k.axes); i, first = i+1, first+k.axes[i].count {
		forecastMotion(k, &k.axes[i], &k.columns[k.axes[i].first], &k.coded[first])
	}
	if k.composes {
		compose(k, v, &k.coded[0], len(k.coded))
	}
	for i := range min(len(ends), vectorSize) {
		if !k.composes || k.unusual[i] != 0 {
			intervals = b.composeOne(intervals, v, i)
		} else {
			for closed := k.closed[i]; closed != 0; closed &= closed - 1 {
				before := &k.coded[bits.TrailingZeros32(closed)]
				intervals = append(intervals, entropy.Interval{Low: before.low[i], Size: before.size[i]})
			}
			intervals = append(intervals, entropy.Interval{Low: k.low[i], Size: k.size[i]})
		}
		ends[i] = len(intervals)
	}
	return intervals
}

func (b *Batch) composeOne(intervals []entropy.Interval, v *vector, i int) []entropy.Interval {
	c, coded := &b.coder, b.kernel.coded
	c.Write(intervals)
	c.Continue(entropy.Interval{Low: v.low[i], Size: v.size[i]})
	for n := range coded {
		c.Residual(coded[n].residuals[i], entropy.Shape(coded[n].shapes[i]))
	}
	c.scratch = append(c.scratch[:0], v.lanes[i][v.at[MaxBasis][i]:][:b.layout.MotionLanes]...)
	c.lowHalves(b.layout, c.scratch, v.lanes[i][v.at[0][i]:])
	return c.End()
}
