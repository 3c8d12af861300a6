// Package pose moves poses through time. The client draws with it, and the server runs the same code to learn what each
// client is drawing, so the two must agree. Start reading at Trajectory.
//
// A pose holds a layout's motions as float64s. A shift is the same size, and holds the difference between two poses, or
// that per tick; a rotation's shift is a rotation vector.
package pose

import (
	"math"
	"slices"

	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/quantize"
)

// Between sets shift to scale times the shortest way from one pose to another.
func Between(l *schema.Layout, shift, from, to []float64, scale float64) {
	for i := range l.Motions {
		between(&l.Motions[i], shift, from, to, scale)
	}
}

func between(m *schema.Motion, shift, from, to []float64, scale float64) {
	switch at := m.Pose; m.Shape {
	case schema.Linear:
		for ; at < m.Pose+m.Dims; at++ {
			shift[at] = (to[at] - from[at]) * scale
		}
	case schema.Angle:
		shift[at] = arc(from[at], to[at]) * scale
	case schema.Rotation:
		*(*quat)(shift[at:]) = turnBetween((*quat)(from[at:]), (*quat)(to[at:]), scale)
	}
}

// Move sets out, which may be from itself, to from moved by amount times a shift.
func Move(l *schema.Layout, out, from, shift []float64, amount float64) {
	for i := range l.Motions {
		m := &l.Motions[i]
		if m.Shape == schema.Rotation {
			*(*quat)(out[m.Pose:]) = turned((*quat)(from[m.Pose:]), (*quat)(shift[m.Pose:]), amount)
			continue
		}
		for at := m.Pose; at < m.Pose+m.Dims; at++ {
			out[at] = from[at] + shift[at]*amount
		}
	}
}

// Rotates reports whether a layout has a quaternion.
func Rotates(l *schema.Layout) bool {
	return slices.ContainsFunc(l.Motions, func(m schema.Motion) bool { return m.Shape == schema.Rotation })
}

// Slide is Move for all of out, which holds no quaternion.
func Slide(out, from, shift []float64, amount float64) {
	from, shift = from[:len(out)], shift[:len(out)]
	for i := range out {
		out[i] = from[i] + shift[i]*amount
	}
}

// Distance returns how far apart the positions of two poses are.
func Distance(l *schema.Layout, a, b []float64) float64 {
	if l.Position < 0 {
		return 0
	}
	var sum float64
	m := &l.Motions[l.Position]
	for at := m.Pose; at < m.Pose+m.Dims; at++ {
		sum += (a[at] - b[at]) * (a[at] - b[at])
	}
	return math.Sqrt(sum)
}

// Apart returns by how much two values of a shape differ: in radians, or in the component that differs most.
func Apart(shape schema.Shape, a, b [4]float64) (most float64) {
	switch shape {
	case schema.Angle:
		return math.Abs(arc(a[0], b[0]))
	case schema.Rotation:
		quantize.Normalize(a[:])
		quantize.Normalize(b[:])
		turn := turnBetween((*quat)(&a), (*quat)(&b), 1)
		return math.Sqrt(turn[0]*turn[0] + turn[1]*turn[1] + turn[2]*turn[2])
	}
	for i := range a {
		most = max(most, math.Abs(a[i]-b[i]))
	}
	return most
}

// arc returns the shorter way from one angle to another.
func arc(from, to float64) float64 {
	const turn = 2 * math.Pi
	d := to - from
	return d - turn*math.Floor(d/turn+0.5)
}

type quat [4]float64

func product(a, b *quat) quat {
	return quat{
		a[3]*b[0] + a[0]*b[3] + a[1]*b[2] - a[2]*b[1],
		a[3]*b[1] - a[0]*b[2] + a[1]*b[3] + a[2]*b[0],
		a[3]*b[2] + a[0]*b[1] - a[1]*b[0] + a[2]*b[3],
		a[3]*b[3] - a[0]*b[0] - a[1]*b[1] - a[2]*b[2],
	}
}

func turnBetween(from, to *quat, scale float64) quat {
	d := product(to, &quat{-from[0], -from[1], -from[2], from[3]})
	sine := math.Sqrt(d[0]*d[0] + d[1]*d[1] + d[2]*d[2])
	if sine < 1e-12 {
		return quat{}
	}
	scale *= math.Copysign(2*math.Atan2(sine, math.Abs(d[3])), d[3]) / sine
	return quat{d[0] * scale, d[1] * scale, d[2] * scale}
}

func turned(from, turn *quat, amount float64) quat {
	angle := math.Sqrt(turn[0]*turn[0] + turn[1]*turn[1] + turn[2]*turn[2])
	if angle == 0 || amount == 0 {
		return *from
	}
	sine, cosine := math.Sincos(angle * amount / 2)
	sine /= angle
	return product(&quat{turn[0] * sine, turn[1] * sine, turn[2] * sine, cosine}, from)
}
