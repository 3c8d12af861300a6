// Package trace reads, samples and writes recorded motion, in seconds, metres and radians, with y up. An entity exists
// from its first row to its last, and moves linearly between rows.
//
// Users' files come in many layouts, and what is ambiguous is an error, never a guess. Start reading at Read.
package trace

import (
	"math"
	"sort"

	"github.com/afterimage/afterimage/geom"
)

// A step between two rows is a teleport if it is faster than teleportSpeed, in metres a second, and over teleportRatio
// times as fast as the body's steps around it, of which it has up to nearbySteps on each side.
const (
	teleportSpeed = 60
	teleportRatio = 3
	nearbySteps   = 6
)

// slack, in seconds, lets a time computed as Start + tick/rate reach a row that rounding would leave it just short of.
const slack = 1e-6

// Rotation says which kind of rotation a trace records.
type Rotation int

// The kinds of rotation.
const (
	NoRotation Rotation = iota
	Yaw
	Quaternion
)

// Trace is a recording of moving entities. Times are those of the file, which need not start at 0.
type Trace struct {
	Tracks     []Track // ordered by first appearance, then by id, however the file was sorted
	Rotation   Rotation
	Start, End float64
	Reading    Reading
	Notes      []string // what the reader skipped or doubts; show them to the user
}

// Pose is where an entity is and how it is turned.
type Pose struct {
	X, Y, Z float64
	Yaw     float64   // set if the trace's Rotation is Yaw
	Quat    geom.Quat // set, with length 1, if the trace's Rotation is Quaternion
}

// Position returns the position as a game would hold it.
func (p Pose) Position() geom.Vec3 {
	return geom.Vec3{X: float32(p.X), Y: float32(p.Y), Z: float32(p.Z)}
}

// Distance returns the distance between the positions of p and q.
func (p Pose) Distance(q Pose) float64 {
	dx, dy, dz := q.X-p.X, q.Y-p.Y, q.Z-p.Z
	return math.Sqrt(dx*dx + dy*dy + dz*dz)
}

// Row is one recorded pose.
type Row struct {
	Time float64
	Pose
}

// Track is the motion of one entity.
type Track struct {
	ID   string // as the file spells it
	rows *rows
}

// Len returns the number of rows, which is at least one.
func (k *Track) Len() int { return k.rows.count }

// Row returns a row. They are in strictly rising time.
func (k *Track) Row(i int) Row { return Row{k.rows.time(i), k.rows.pose(i)} }

// Start returns the time of the first row.
func (k *Track) Start() float64 { return k.rows.time(0) }

// End returns the time of the last row.
func (k *Track) End() float64 { return k.rows.time(k.Len() - 1) }

// Alive reports whether the entity exists at time t.
func (k *Track) Alive(t float64) bool { return k.Start() <= t+slack && t-slack <= k.End() }

// At returns the pose at time t. Through a teleport the entity holds still, then jumps at the later row.
// Outside its life it holds the first or last pose.
func (k *Track) At(t float64) Pose {
	next := k.firstAfter(t)
	if next == 0 {
		return k.rows.pose(0)
	}
	from := k.Row(next - 1)
	if next == k.Len() || t <= from.Time || k.jumpsTo(next) {
		return from.Pose
	}
	to := k.Row(next)
	return blend(from.Pose, to.Pose, (t-from.Time)/(to.Time-from.Time))
}

// Teleports reports whether the entity jumps after time from and no later than time to.
// Consecutive ranges therefore report each teleport once.
func (k *Track) Teleports(from, to float64) bool {
	for i := max(1, k.firstAfter(from)); i < k.Len() && k.rows.time(i) <= to+slack; i++ {
		if k.jumpsTo(i) {
			return true
		}
	}
	return false
}

func (k *Track) firstAfter(t float64) int {
	return sort.Search(k.Len(), func(i int) bool { return k.rows.time(i) > t+slack })
}

func (k *Track) speedTo(row int) float64 {
	from, to := k.Row(row-1), k.Row(row)
	return from.Distance(to.Pose) / (to.Time - from.Time)
}

// jumpsTo lets one of the nearby steps be as fast, since that may be the jump back.
func (k *Track) jumpsTo(row int) bool {
	speed := k.speedTo(row)
	if speed <= teleportSpeed {
		return false
	}
	var slow, alike int
	for i := max(row-nearbySteps, 1); i <= min(row+nearbySteps, k.Len()-1); i++ {
		if teleportRatio*k.speedTo(i) < speed {
			slow++
		} else if i != row {
			alike++
		}
	}
	return alike == 0 || alike == 1 && slow > 0
}

func blend(p, q Pose, part float64) Pose {
	p.X += (q.X - p.X) * part
	p.Y += (q.Y - p.Y) * part
	p.Z += (q.Z - p.Z) * part
	p.Yaw += math.Remainder(q.Yaw-p.Yaw, 2*math.Pi) * part
	if p.Quat != q.Quat {
		p.Quat = p.Quat.Slerp(q.Quat, float32(part))
	}
	return p
}
