package codec

import (
	"math"
	"slices"

	"github.com/afterimage/afterimage/internal/protocol/entropy"
	"github.com/afterimage/afterimage/internal/schema"
)

// A rounded quaternion is folded: it is stored as the index of its largest component, and the other three. A record
// names that index first. The other three are then a vector like any other, once the basis is folded the same way.

// largestComponent codes which component is left out, which seldom changes.
func (c *Coder) largestComponent(largest, was int32) int32 {
	if !c.Flag(largest != was, entropy.Certain/24) {
		return was
	}
	return (was + 1 + int32(c.Uniform(uint32(largest-was-1)&3, 2))) & 3
}

// refold moves the basis to scratch space if any of its count samples is folded differently from row.
func (b *Basis) refold(l *schema.Layout, row []int32, count int, scratch *[]int32) {
	moved := false
	for i := range l.Motions {
		m := &l.Motions[i]
		differs := func(at int32) bool { return b.Lanes[int(at)+m.Lane] != row[m.Lane] }
		if !m.IsFolded() || !slices.ContainsFunc(b.At[:count], differs) {
			continue
		}
		if !moved {
			b.moveTo(scratch, l.Width(), count)
			moved = true
		}
		// Each sample is taken on the same side of the sphere as the one after it.
		var newer [4]float64
		newer[row[m.Lane]&3] = 1
		for n := range count {
			newer = refoldSample(b.row(n)[m.Lane:][:4], row[m.Lane], l.Lanes[m.Lane+1].Max, &newer)
		}
	}
}

func (b *Basis) moveTo(scratch *[]int32, width, count int) {
	lanes := (*scratch)[:0]
	for i := range b.At {
		if i < count {
			lanes = append(lanes, b.row(i)[:width]...)
		}
		b.At[i] = int32(len(lanes) - width)
	}
	b.Lanes = slices.Grow(lanes, Slack)
	*scratch = b.Lanes
}

// refoldSample returns all four components. It rounds each product, so that no platform fuses it with the sum.
func refoldSample(lanes []int32, largest, reach int32, newer *[4]float64) (q [4]float64) {
	rest := float64(2 * float64(reach) * float64(reach))
	for i, v := range lanes[1:] {
		if i >= int(lanes[0]) {
			i++
		}
		q[i] = float64(v)
		rest -= float64(q[i] * q[i])
	}
	q[lanes[0]&3] = math.Floor(math.Sqrt(max(rest, 0)) + 0.5)
	var dot float64
	for i := range q {
		dot += float64(q[i] * newer[i])
	}
	others := lanes[:1]
	for i := range q {
		if dot < 0 {
			q[i] = -q[i]
		}
		if i != int(largest) {
			others = append(others, int32(q[i]))
		}
	}
	return q
}
