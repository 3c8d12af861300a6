package codec

import (
	"math"

	"github.com/afterimage/afterimage/internal/schema"
)

// rotation codes a quaternion stored as its three smallest components. It forecasts all four, since which one is
// left out changes as the entity turns.
func (c *Coder) rotation(m *schema.Motion, lane schema.Lane, row []int32, b *Basis) {
	w, f := &c.window, &c.forecast
	lanes, base := row[m.Lane:][:4], b.Rows[0][m.Lane:][:4]
	unit := float64(lane.Max) * math.Sqrt2

	newest := unfold(base, unit)
	if !f.gatherRotations(newest, b, w.count, m.Lane, unit) {
		if !c.Flag([4]int32(lanes) != [4]int32(base), chanceIf(w.count == 1, chanceEven, wakeChances[w.count])) {
			copy(lanes, base)
			return
		}
	}
	f.predict(w)
	for a := range 4 {
		f.guess[a] += newest[a] << oneShift
	}
	normalize(&f.guess, unit*one)

	largest := c.largestAxis(int(lanes[0]))
	lanes[0] = int32(largest)
	var s surprise
	at := 1
	for a := range 4 {
		if a == largest {
			continue
		}
		guess := f.guess[a]
		if f.guess[largest] < 0 {
			guess = -guess
		}
		lanes[at] = c.axis(lanes[at], 0, guess, f.spread[a], lane, 0, &s)
		at++
	}
}

// largestAxis codes which component is left out: nearly always the one forecast to be largest, or the runner-up.
func (c *Coder) largestAxis(actual int) int {
	f := &c.forecast
	order := [4]int{0, 1, 2, 3}
	for i := 1; i < 4; i++ {
		for j := i; j > 0 && abs(f.guess[order[j]]) > abs(f.guess[order[j-1]]); j-- {
			order[j], order[j-1] = order[j-1], order[j]
		}
	}
	doubt := min(f.spread[order[0]]+f.spread[order[1]], 1<<34)
	closeness := doubt * one / (doubt + abs(f.guess[order[0]]) - abs(f.guess[order[1]]))
	if !c.Flag(actual != order[0], uint32(chanceRare/2+closeness*closeness*closeness>>10)) {
		return order[0]
	}
	if !c.Flag(actual != order[1], chanceEven/4) {
		return order[1]
	}
	if c.Flag(actual == order[2], chanceEven) {
		return order[2]
	}
	return order[3]
}

// gatherRotations fills in the past of all four components, on one side of the sphere, and reports whether they moved.
func (f *forecast) gatherRotations(newest [4]int64, b *Basis, count, lane int, unit float64) (moved bool) {
	f.axes = 4
	newer := newest
	for i := 1; i < count; i++ {
		q := unfold(b.Rows[i][lane:], unit)
		flip := float64(float64(q[0])*float64(newer[0]))+float64(float64(q[1])*float64(newer[1]))+
			float64(float64(q[2])*float64(newer[2]))+float64(float64(q[3])*float64(newer[3])) < 0
		for a := range 4 {
			if flip {
				q[a] = -q[a]
			}
			f.past[a][i] = min(max(q[a]-newest[a], -maxStep), maxStep) << oneShift
		}
		moved, newer = moved || q != newest, q
	}
	return moved
}

// unfold restores the component that was left out. Like normalize, it rounds each product, so that no platform fuses
// it with the sum.
func unfold(lanes []int32, unit float64) (q [4]int64) {
	largest, rest := int(lanes[0]&3), float64(unit*unit)
	for i, v := range lanes[1:4] {
		if i >= largest {
			i++
		}
		q[i] = int64(v)
		rest -= float64(float64(v) * float64(v))
	}
	q[largest] = int64(math.Sqrt(max(rest, 0)) + 0.5)
	return q
}

func normalize(q *[4]int64, length float64) {
	squared := 1.0
	for _, v := range q {
		squared += float64(float64(v) * float64(v))
	}
	scale := length / math.Sqrt(squared)
	for a, v := range q {
		q[a] = int64(float64(v) * scale)
	}
}
