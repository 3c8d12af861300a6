package codec

import (
	"math"

	"github.com/afterimage/afterimage/internal/schema"
)

// isFolded reports whether a motion is a quaternion stored as its three smallest components.
func isFolded(m *schema.Motion) bool { return m.Shape == schema.Rotation && m.Grain == schema.Stepped }

// unitOf returns the length of a unit quaternion in steps.
func unitOf(l *schema.Layout, m *schema.Motion) float64 {
	return float64(l.Lanes[m.Lane+1].Max) * math.Sqrt2
}

// rotation codes a folded quaternion. It forecasts all four components, since which one is left out changes as the
// entity turns.
func (c *Coder) rotation(l *schema.Layout, m *schema.Motion, row, base []int32, o *Outlook, ahead *lead) {
	lanes, was, axes := (*[4]int32)(row[m.Lane:]), (*[4]int32)(base[m.Lane:]), o.Axes[m.Lane:][:4]
	if !axes[0].moving && !c.Flag(*lanes != *was, wakeChances[o.count]) {
		*lanes = *was
		return
	}
	var guess, spread [4]int64
	for a := range axes {
		guess[a], spread[a] = axes[a].forecast(ahead)
	}
	normalize(&guess, unitOf(l, m)*one)

	largest := c.largestAxis(int(lanes[0]), &guess, &spread)
	lanes[0] = int32(largest)
	sign := guess[largest]>>63 | 1
	var s surprise
	at := 1
	for a := range 4 {
		if a != largest {
			lanes[at] = c.axis(lanes[at], 0, sign*guess[a], spread[a], &l.Lanes[m.Lane+1], 0, &s)
			at++
		}
	}
}

// largestAxis codes which component is left out: nearly always the one forecast to be largest, or the runner-up.
func (c *Coder) largestAxis(actual int, guess, spread *[4]int64) int {
	order := [4]int{0, 1, 2, 3}
	for i := 1; i < 4; i++ {
		for j := i; j > 0 && abs(guess[order[j]]) > abs(guess[order[j-1]]); j-- {
			order[j], order[j-1] = order[j-1], order[j]
		}
	}
	doubt := min(spread[order[0]]+spread[order[1]], 1<<34)
	closeness := doubt * one / (doubt + abs(guess[order[0]]) - abs(guess[order[1]]))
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

// surveyRotation follows all four components, on one side of the sphere. Its forecasts are not relative.
func (w *window) surveyRotation(axes []Axis, b *Basis, lane int, unit float64) {
	newest := unfold(b.Rows[0][lane:], unit)
	newer, moved := newest, false
	for i := 1; i < w.count; i++ {
		q := unfold(b.Rows[i][lane:], unit)
		var dot float64
		for a := range q {
			dot += float64(float64(q[a]) * float64(newer[a]))
		}
		for a := range q {
			if dot < 0 {
				q[a] = -q[a]
			}
			w.past[a][i] = min(max(q[a]-newest[a], -maxStep), maxStep) << oneShift
		}
		moved, newer = moved || q != newest, q
	}
	w.axes, w.into = 4, [4]*Axis{&axes[0], &axes[1], &axes[2], &axes[3]}
	w.predict()
	for a := range axes {
		axes[a].at += newest[a] << oneShift
		axes[a].moving = moved
	}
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
