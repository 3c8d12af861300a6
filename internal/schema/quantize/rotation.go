package quantize

import "math"

const turn = 2 * math.Pi

// AngleStep returns the radians between the lanes of an angle.
func AngleStep(bits int) float64 { return turn / float64(int64(1)<<bits) }

// Angle returns the lane nearest to a finite angle, wrapped into -2^(bits-1)..2^(bits-1)-1.
func Angle(radians float64, bits int) int32 {
	if math.Abs(radians) > MaxUnreducedAngle {
		radians = math.Remainder(radians, turn)
	}
	return AngleWithin(radians, AngleStep(bits), bits)
}

// MaxUnreducedAngle is the largest angle that can be rounded without first being reduced to one turn.
const MaxUnreducedAngle = 1e6

// AngleWithin is a short cut for Angle, given its AngleStep, for an angle that needs no reducing.
func AngleWithin(radians, step float64, bits int) int32 {
	spare := (64 - bits) & 63
	return int32(round(radians/step) << spare >> spare)
}

// Wrap returns the same angle within [-π, π).
func Wrap(radians float64) float64 {
	if radians >= -math.Pi && radians < math.Pi {
		return radians
	}
	if radians = math.Remainder(radians, turn); radians < math.Pi {
		return radians
	}
	return -math.Pi
}

// RotationStep returns the distance between the lanes of a rotation's three smallest components, none of which can
// exceed 1/√2.
func RotationStep(bits int) float64 { return math.Sqrt2 / 2 / float64(Reach(bits)) }

// Rotation fills four lanes with the index of q's largest component and then the other three. q is finite and of any
// length; zero stands for the identity.
func Rotation(q *[4]float64, bits int, lanes []int32) {
	largest := 3
	for i := range 3 {
		if math.Abs(q[i]) > math.Abs(q[largest]) {
			largest = i
		}
	}
	lanes[0], lanes[1], lanes[2], lanes[3] = int32(largest), 0, 0, 0
	pivot := q[largest]
	if pivot == 0 {
		return
	}
	// Dividing by the pivot makes it positive, and keeps the squares from overflowing.
	rest := &others[largest]
	a, b, c := q[rest[0]]/pivot, q[rest[1]]/pivot, q[rest[2]]/pivot
	scale := math.Sqrt2 * float64(Reach(bits)) / math.Sqrt(lengthSquared(a, b, c, 1))
	lanes[1] = int32(round(float64(a * scale)))
	lanes[2] = int32(round(float64(b * scale)))
	lanes[3] = int32(round(float64(c * scale)))
}

// others lists the components that remain beside the largest.
var others = [4][3]uint8{{1, 2, 3}, {0, 2, 3}, {0, 1, 3}, {0, 1, 2}}

// RotationValue undoes Rotation into q[:4], which has unit length whatever the lanes.
func RotationValue(lanes []int32, step float64, q []float64) {
	largest := lanes[0] & 3
	a, b, c := float64(lanes[1])*step, float64(lanes[2])*step, float64(lanes[3])*step
	sum := lengthSquared(a, b, c, 0)
	if sum > 1 {
		length := math.Sqrt(sum)
		a, b, c, sum = a/length, b/length, c/length, 1
	}
	rest := &others[largest]
	q[rest[0]], q[rest[1]], q[rest[2]], q[largest] = a, b, c, math.Sqrt(1-sum)
}

// Normalize scales q[:4] to unit length; zero becomes the identity. A quaternion that is already unit to float32
// precision keeps its bits, so that an exact rotation stays exact.
func Normalize(q []float64) {
	if math.Abs(lengthSquared(q[0], q[1], q[2], q[3])-1) < 1e-6 {
		return
	}
	largest := max(math.Abs(q[0]), math.Abs(q[1]), math.Abs(q[2]), math.Abs(q[3]))
	if largest == 0 {
		q[3] = 1
		return
	}
	x, y, z, w := q[0]/largest, q[1]/largest, q[2]/largest, q[3]/largest
	length := math.Sqrt(lengthSquared(x, y, z, w))
	q[0], q[1], q[2], q[3] = x/length, y/length, z/length, w/length
}

func lengthSquared(x, y, z, w float64) float64 {
	return float64(x*x) + float64(y*y) + float64(z*z) + float64(w*w)
}
