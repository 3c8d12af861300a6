package scene_test

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/scene"
)

const skeletons, bonesEach, loopFrames = 1000, 31, 240

// A crowd plays one looping clip, each skeleton at its own phase. Every bone changes in every frame, and has a part.
type crowd struct {
	models []*scene.Model
	clip   [loopFrames][bonesEach]geom.Transform
	batch  scene.Batch
	frame  int
}

var partOffset = at(0.1)

// parentOf makes five limbs of six bones on the first. Bone i of the clip is scene.Bone(i+1).
func parentOf(i int) scene.Bone {
	if i%6 == 1 {
		return 1
	}
	return scene.Bone(i)
}

func newCrowd(limits scene.Thresholds) *crowd {
	t, r := new(crowd), rand.New(rand.NewPCG(1, 0))
	var rig scene.Rig
	for i := range bonesEach {
		rest, axis, phase := scatter(r, 0.3), scatter(r, 1).Pos, 2*math.Pi*r.Float64()
		rig.Part(rig.Animated(parentOf(i), rest), partOffset)
		for frame := range loopFrames {
			swing := float32(0.2 * math.Sin(phase+2*math.Pi*float64(frame)/loopFrames))
			t.clip[frame][i] = rest.Mul(geom.Transform{Rot: geom.AxisAngle(axis, swing)})
		}
	}
	for i := range skeletons {
		t.models = append(t.models, rig.NewModel(numbered(i*bonesEach, bonesEach)...))
		t.models[i].SetThresholds(limits)
	}
	return t
}

func (t *crowd) step() (moves int) {
	t.frame++
	for i, m := range t.models {
		m.Place(at(float32(i)))
		for bone, offset := range &t.clip[(t.frame+i)%loopFrames] {
			m.Pose(scene.Bone(bone+1), offset)
		}
		m.Update(&t.batch)
	}
	parts, _ := t.batch.Flush()
	return len(parts)
}

// stepNaively writes out every part's place, with no thresholds and no check for repeats.
func (t *crowd) stepNaively(out []geom.Transform) (moves int) {
	t.frame++
	var world [1 + bonesEach]geom.Transform
	for i := range skeletons {
		world[0] = at(float32(i))
		for bone, offset := range &t.clip[(t.frame+i)%loopFrames] {
			world[bone+1] = world[parentOf(bone)].Mul(offset)
			out[i*bonesEach+bone] = world[bone+1].Mul(partOffset)
		}
	}
	return len(out)
}

func BenchmarkSkeletons(b *testing.B) {
	naive, out := newCrowd(scene.Thresholds{}), make([]geom.Transform, skeletons*bonesEach)
	measure := func(name string, step func() int) {
		b.Run(name, func(b *testing.B) {
			moves := 0
			step()
			b.ReportAllocs()
			for b.Loop() {
				moves += step()
			}
			b.ReportMetric(float64(moves)/float64(b.N), "moves/op")
		})
	}
	measure("thresholds", newCrowd(scene.Thresholds{Distance: 0.01, Angle: 0.035}).step)
	measure("zero-thresholds", newCrowd(scene.Thresholds{}).step)
	measure("naive", func() int { return naive.stepNaively(out) })
}

func TestAFrameAllocatesNothing(t *testing.T) {
	crowd := newCrowd(scene.Thresholds{})
	var grass scene.Updater
	grass.Add(func(time.Duration) { crowd.batch.Move(0, at(1)) })
	crowd.step()
	if allocs := testing.AllocsPerRun(3, func() { grass.Run(time.Second); crowd.step() }); allocs != 0 {
		t.Errorf("%v allocations a frame", allocs)
	}
}
