package game

import (
	"math"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

const (
	bodyRadius = 0.35
	headRadius = 0.15
	gunRange   = 50
)

// heading is the direction of a pair of view angles.
func heading(yaw, pitch float32) geom.Vec3 {
	sinYaw, cosYaw := math.Sincos(float64(yaw))
	sinPitch, cosPitch := math.Sincos(float64(pitch))
	return geom.Vec3{X: float32(sinYaw * cosPitch), Y: float32(sinPitch), Z: float32(cosYaw * cosPitch)}
}

// Eye is where a soldier sees and shoots from, with its feet at a place in the world.
func (s *Soldier) Eye(feet geom.Vec3) geom.Vec3 { return feet.Add(geom.Vec3{Y: 1.7 - 0.6*s.Crouch}) }

// Head is the centre of the head, which leans forward in a crouch.
func (s *Soldier) Head(feet geom.Vec3) geom.Vec3 {
	return s.Eye(feet).Add(heading(s.Yaw, 0).Scale(0.25 * s.Crouch))
}

// A shot finds the first soldier on a ray.
type shot struct {
	ray      geom.Ray
	distance float32
	victim   afterimage.Entity
	headshot bool
}

func newShot(eye geom.Vec3, in Command) shot {
	return shot{ray: geom.Ray{From: eye, Dir: heading(in.Yaw, in.Pitch)}, distance: gunRange}
}

// try makes a soldier the victim, if the ray meets it before any other and before a wall.
func (h *shot) try(e afterimage.Entity, s *Soldier, feet geom.Vec3) {
	distance, head := h.ray.Sphere(s.Head(feet), headRadius)
	hit := head
	if !head {
		distance, hit = h.ray.Capsule(feet.Add(geom.Vec3{Y: bodyRadius}), s.Eye(feet).Sub(geom.Vec3{Y: 0.5}), bodyRadius)
	}
	if hit && distance < h.distance && inSight(h.ray.From, h.ray.At(distance)) {
		h.distance, h.victim, h.headshot = distance, e, head
	}
}
