package scene

import (
	"fmt"

	"github.com/afterimage/afterimage/geom"
)

// A Bone is a node of one Rig.
type Bone int32

// Root is the bone that every Rig starts with. It is where [Model.Place] puts it.
const Root Bone = 0

// A Rig is a tree of bones with parts at fixed offsets, which any number of models share. The zero value holds only
// the Root. Finish it before making a model. In its offsets, a zero rotation reads as none.
type Rig struct {
	bones  []mount // without the Root
	joints []joint // likewise
	parts  []mount
	// byJoint lists the parts on each joint. It is nil until the first model is made.
	byJoint [][]int32
}

// A mount is a fixed offset from a joint: the Root, which is joint 0, or an animated bone. Fixed bones are folded into
// the mounts of what hangs from them, so they cost nothing in a frame.
type mount struct {
	joint  int32
	offset geom.Transform
}

type joint struct {
	bone   Bone
	parent mount
	rest   geom.Transform
	// direct says that the parent is a joint itself, which saves a product.
	direct bool
}

var origin = geom.At(geom.Vec3{})

// Fixed adds a bone that never moves within its parent.
func (r *Rig) Fixed(parent Bone, offset geom.Transform) Bone {
	r.bones = append(r.bones, r.extend(parent, offset))
	return Bone(len(r.bones))
}

// Animated adds a bone that each model can [Model.Pose]. Until then it is at the offset given.
func (r *Rig) Animated(parent Bone, offset geom.Transform) Bone {
	bone, on := Bone(len(r.bones)+1), r.extend(parent, origin)
	r.joints = append(r.joints, joint{bone, on, unit(offset), on.offset == origin})
	r.bones = append(r.bones, mount{int32(len(r.joints)), origin})
	return bone
}

// Part adds a part to a bone, and returns its index in the list that [Rig.NewModel] takes.
func (r *Rig) Part(bone Bone, offset geom.Transform) int {
	r.parts = append(r.parts, r.extend(bone, offset))
	return len(r.parts) - 1
}

func (r *Rig) extend(bone Bone, offset geom.Transform) mount {
	if r.byJoint != nil {
		panic("scene: finish a rig before making a model of it")
	}
	on := r.mountOf(bone)
	return mount{on.joint, on.offset.Mul(unit(offset))}
}

func (r *Rig) mountOf(bone Bone) mount {
	if bone == Root {
		return mount{0, origin}
	}
	if bone < 0 || int(bone) > len(r.bones) {
		panic(fmt.Sprintf("scene: the rig has no bone %d", bone))
	}
	return r.bones[bone-1]
}

func unit(t geom.Transform) geom.Transform { return geom.Transform{Pos: t.Pos, Rot: t.Rot.Normalize()} }

// Bound returns how far from its true place any part can be under some thresholds, at scale 1: the Distance, plus the
// Angle times the furthest that a part lies from the animated bone, or Root, that carries it.
func (r *Rig) Bound(t Thresholds) float32 {
	var reach float32
	for _, part := range r.parts {
		reach = max(reach, part.offset.Pos.Length())
	}
	return t.Distance + t.Angle*reach
}

func (r *Rig) seal() {
	if r.byJoint == nil {
		r.byJoint = make([][]int32, 1+len(r.joints))
		for i, part := range r.parts {
			r.byJoint[part.joint] = append(r.byJoint[part.joint], int32(i))
		}
	}
}
