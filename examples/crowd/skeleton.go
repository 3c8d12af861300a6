package main

import (
	"fmt"
	"math"
	"os"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/tools/bvh"
	"github.com/afterimage/afterimage/scene"
)

// A skeleton is a clip's joints as a rig in metres, with a part half way along each bone.
type skeleton struct {
	clip  *bvh.Clip
	unit  float32
	rig   scene.Rig
	bones []scene.Bone
}

// loadSkeleton gives a stick figure if there is no path.
func loadSkeleton(path string, unit float32) (*skeleton, error) {
	if path == "" {
		return newSkeleton(stickFigure(), 1), nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	clip, err := bvh.Parse(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return newSkeleton(clip, unit), nil
}

func newSkeleton(clip *bvh.Clip, unit float32) *skeleton {
	s := &skeleton{clip: clip, unit: unit}
	for _, joint := range clip.Joints {
		parent := scene.Root
		if joint.Parent >= 0 {
			parent = s.bones[joint.Parent]
		}
		bone := s.rig.Animated(parent, geom.At(joint.Offset.Scale(unit)))
		s.rig.Part(bone, geom.At(joint.Tip.Scale(unit/2)))
		s.bones = append(s.bones, bone)
	}
	return s
}

func (s *skeleton) pose(model *scene.Model, seconds float64) {
	for joint, bone := range s.bones {
		offset := s.clip.Pose(joint, seconds)
		offset.Pos = offset.Pos.Scale(s.unit)
		model.Pose(bone, offset)
	}
}

// stickFigure is a trunk, and four limbs of two bones each that swing.
func stickFigure() *bvh.Clip {
	const frames = 60
	down := geom.Vec3{Y: -0.4}
	clip := &bvh.Clip{FrameSeconds: 1.0 / 30}
	clip.Joints = []bvh.Joint{{Parent: -1, Offset: geom.Vec3{Y: 0.8}, Tip: geom.Vec3{Y: 0.8}}}
	swings := []float64{0.02}
	for i, socket := range []geom.Vec3{{X: 0.1}, {X: -0.1}, {X: -0.2, Y: 0.6}, {X: 0.2, Y: 0.6}} {
		upper, lower := bvh.Joint{Offset: socket, Tip: down}, bvh.Joint{Parent: len(clip.Joints), Offset: down, Tip: down}
		swing := 0.3 * float64(1-i%2*2)
		clip.Joints, swings = append(clip.Joints, upper, lower), append(swings, swing, swing/2)
	}
	for frame := range frames + 1 {
		var poses []geom.Transform
		for i, joint := range clip.Joints {
			angle := swings[i] * math.Sin(2*math.Pi*float64(frame)/frames)
			poses = append(poses, geom.Transform{Pos: joint.Offset, Rot: geom.AxisAngle(geom.Vec3{X: 1}, float32(angle))})
		}
		clip.Frames = append(clip.Frames, poses)
	}
	return clip
}
