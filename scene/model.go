package scene

import (
	"fmt"
	"math"
	"slices"

	"github.com/afterimage/afterimage/geom"
)

// Thresholds say how far a bone may stray from where it was last applied. With the zero value, any change counts.
type Thresholds struct {
	// Distance is in the rig's units, so it grows with a model's scale.
	Distance float32
	// Angle is in radians.
	Angle float32
}

// Times returns the thresholds loosened by a factor, as for a model that is far away or off screen.
func (t Thresholds) Times(factor float32) Thresholds {
	return Thresholds{t.Distance * factor, t.Angle * factor}
}

// A Model is one posed copy of a Rig.
type Model struct {
	rig    *Rig
	parts  []Part
	joints []jointState
	hooks  []hook

	scale      float32
	thresholds Thresholds
	// chord2 is the Angle as a squared distance between quaternions. Their dot product would lose small angles.
	chord2 float32
	// changed is set if there is anything to look at, and applyAll if the thresholds are to be ignored once.
	changed, applyAll bool
}

type jointState struct {
	// World places come from the parent's true place, not its applied one, so errors do not add up along a limb.
	local, world, applied geom.Transform
	hooked                bool
}

type hook struct {
	mount
	call func(geom.Transform)
}

// NewModel returns a model at the origin, at scale 1 and with zero thresholds. It takes the game's number for each of
// the rig's parts, in order. Its first Update moves them all.
func (r *Rig) NewModel(parts ...Part) *Model {
	if len(parts) != len(r.parts) {
		panic(fmt.Sprintf("scene: the rig has %d parts, but the model was given %d", len(r.parts), len(parts)))
	}
	r.seal()
	m := &Model{rig: r, parts: slices.Clone(parts), joints: make([]jointState, 1+len(r.joints)), scale: 1}
	m.joints[0].local, m.changed, m.applyAll = origin, true, true
	for i, j := range r.joints {
		m.joints[i+1].local = j.rest
	}
	return m
}

// Place puts the Root in the world. A zero rotation reads as none.
func (m *Model) Place(world geom.Transform) { m.joints[0].local, m.changed = unit(world), true }

// Pose sets an animated bone's offset from its parent. The rotation must have unit length.
func (m *Model) Pose(bone Bone, offset geom.Transform) {
	joint := m.rig.mountOf(bone).joint
	if joint == 0 || m.rig.joints[joint-1].bone != bone {
		panic(fmt.Sprintf("scene: bone %d is not animated", bone))
	}
	m.joints[joint].local, m.changed = offset, true
}

// SetScale multiplies every offset, and the Distance threshold. Sizing the parts themselves is up to the game.
func (m *Model) SetScale(scale float32) {
	if !(scale > 0 && scale <= math.MaxFloat32) {
		panic(fmt.Sprintf("scene: the scale is %v; it must be positive and finite", scale))
	}
	if scale != m.scale {
		m.scale, m.changed, m.applyAll = scale, true, true
	}
}

// SetThresholds takes effect in the next Update, which catches up on whatever is then too far out.
func (m *Model) SetThresholds(t Thresholds) {
	if !(t.Distance >= 0 && t.Angle >= 0) {
		panic(fmt.Sprintf("scene: the thresholds are %+v; they must be numbers, and not negative", t))
	}
	if t != m.thresholds {
		chord := float32(2 * math.Sin(min(float64(t.Angle), 2*math.Pi)/4))
		m.thresholds, m.chord2, m.changed = t, chord*chord, true
	}
}

// Hook has f called with a bone's place in the world whenever the bone is applied, starting with the next Update.
// The bone may be fixed or animated. Use it for what is not a part: a light, a sound or another model.
func (m *Model) Hook(bone Bone, f func(world geom.Transform)) {
	on := m.rig.mountOf(bone)
	m.hooks = append(m.hooks, hook{on, f})
	m.joints[on.joint].hooked, m.changed, m.applyAll = true, true, true
}

// World returns a bone's true place as of the last Update, whatever the thresholds.
func (m *Model) World(bone Bone) geom.Transform {
	on := m.rig.mountOf(bone)
	return m.within(&m.joints[on.joint].world, &on.offset)
}

// Update applies each bone that has moved or turned past a threshold since it was last applied: its parts go in the
// batch, with those of its fixed descendants. A model that was not touched since the last Update costs nothing.
func (m *Model) Update(batch *Batch) {
	if !m.changed {
		return
	}
	applyAll, distance := m.applyAll, m.thresholds.Distance*m.scale
	m.changed, m.applyAll = false, false
	for i := range m.joints {
		j := &m.joints[i]
		if i == 0 {
			j.world = j.local
		} else if from := &m.rig.joints[i-1]; from.direct {
			j.world = m.within(&m.joints[from.parent.joint].world, &j.local)
		} else {
			parent := m.within(&m.joints[from.parent.joint].world, &from.parent.offset)
			j.world = m.within(&parent, &j.local)
		}
		if applyAll || !j.isClose(distance*distance, m.chord2) {
			m.apply(i, batch)
		}
	}
}

func (m *Model) within(parent, offset *geom.Transform) geom.Transform {
	return geom.Transform{
		Pos: parent.Pos.Add(parent.Rot.Rotate(offset.Pos.Scale(m.scale))),
		Rot: parent.Rot.Mul(offset.Rot),
	}
}

// isClose is false for NaN, so a bone recovers from one.
func (j *jointState) isClose(distance2, chord2 float32) bool {
	shift, q, r := j.world.Pos.Sub(j.applied.Pos), j.world.Rot, j.applied.Rot
	if q.Dot(r) < 0 {
		r = geom.Quat{X: -r.X, Y: -r.Y, Z: -r.Z, W: -r.W}
	}
	chord := geom.Quat{X: q.X - r.X, Y: q.Y - r.Y, Z: q.Z - r.Z, W: q.W - r.W}
	return shift.Dot(shift) <= distance2 && chord.Dot(chord) <= chord2
}

func (m *Model) apply(joint int, batch *Batch) {
	j := &m.joints[joint]
	j.applied = j.world
	for _, part := range m.rig.byJoint[joint] {
		batch.Move(m.parts[part], m.within(&j.world, &m.rig.parts[part].offset))
	}
	if !j.hooked {
		return
	}
	for i := range m.hooks {
		if h := &m.hooks[i]; int(h.joint) == joint {
			h.call(m.within(&j.world, &h.offset))
		}
	}
}
