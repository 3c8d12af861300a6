package geom

import "math"

// A Ray starts at From and runs along Dir, which may have any length. Each test returns the distance to the first
// point of a solid shape, which is 0 from inside it.
type Ray struct{ From, Dir Vec3 }

// At returns the point at a distance along the ray.
func (r Ray) At(distance float32) Vec3 { return r.From.Add(r.Dir.Normalize().Scale(distance)) }

// Sphere tests the ray against a sphere.
func (r Ray) Sphere(centre Vec3, radius float32) (distance float32, hit bool) {
	return approach(r.From.Sub(centre), r.Dir.Normalize(), radius)
}

// Capsule tests the ray against all that is within a radius of the line from a to b.
func (r Ray) Capsule(a, b Vec3, radius float32) (distance float32, hit bool) {
	axis, from, dir := b.Sub(a).Normalize(), r.From.Sub(a), r.Dir.Normalize()
	across := func(v Vec3) Vec3 { return v.Sub(axis.Scale(v.Dot(axis))) }
	if distance, hit = approach(across(from), across(dir), radius); !hit {
		return 0, false
	}
	// The ray has met an endless tube. Beyond either end, only that end's cap can be the first thing that it meets.
	switch along := from.Add(dir.Scale(distance)).Dot(axis); {
	case along < 0:
		return r.Sphere(a, radius)
	case along > a.Distance(b):
		return r.Sphere(b, radius)
	}
	return distance, true
}

// Box tests the ray against a box that reaches half each way from its place, along its own axes.
func (r Ray) Box(place Transform, half Vec3) (distance float32, hit bool) {
	back := place.Rot.Conjugate()
	from, dir := back.Rotate(r.From.Sub(place.Pos)), back.Rotate(r.Dir.Normalize())
	enter, leave := float32(0), float32(math.Inf(1))
	for _, axis := range [...]struct{ from, dir, half float32 }{
		{from.X, dir.X, half.X}, {from.Y, dir.Y, half.Y}, {from.Z, dir.Z, half.Z},
	} {
		if axis.dir != 0 {
			low, high := (-axis.half-axis.from)/axis.dir, (axis.half-axis.from)/axis.dir
			enter, leave = max(enter, min(low, high)), min(leave, max(low, high))
		} else if between := max(axis.from, -axis.from) <= axis.half; !between {
			return 0, false
		}
	}
	if enter <= leave {
		return enter, true
	}
	return 0, false
}

// approach returns the first t at which from + t × dir is within a radius of the origin. It goes by the nearest point,
// because the quadratic formula loses a small, far target to rounding.
func approach(from, dir Vec3, radius float32) (t float32, hit bool) {
	if from.Dot(from) <= radius*radius {
		return 0, true
	}
	speed2 := dir.Dot(dir)
	nearestAt := -from.Dot(dir) / speed2
	nearest := from.Add(dir.Scale(nearestAt))
	if depth2 := radius*radius - nearest.Dot(nearest); nearestAt > 0 && depth2 >= 0 {
		return max(nearestAt-sqrt(depth2/speed2), 0), true
	}
	return 0, false
}

// A Ray2 is a [Ray] in the plane.
type Ray2 struct{ From, Dir Vec2 }

// At returns the point at a distance along the ray.
func (r Ray2) At(distance float32) Vec2 { return r.From.Add(r.Dir.Normalize().Scale(distance)) }

// Circle tests the ray against a disc.
func (r Ray2) Circle(centre Vec2, radius float32) (distance float32, hit bool) {
	return r.inSpace().Sphere(centre.inSpace(), radius)
}

// Rect tests the ray against a rectangle that reaches half each way from its centre, turned anticlockwise by angle.
func (r Ray2) Rect(centre, half Vec2, angle float32) (distance float32, hit bool) {
	return r.inSpace().Box(Transform{centre.inSpace(), AxisAngle(Vec3{Z: 1}, angle)}, Vec3{half.X, half.Y, 1})
}

func (r Ray2) inSpace() Ray { return Ray{r.From.inSpace(), r.Dir.inSpace()} }

func (v Vec2) inSpace() Vec3 { return Vec3{X: v.X, Y: v.Y} }
