package scene_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/scene"
)

func at(x float32) geom.Transform { return geom.At(geom.Vec3{X: x}) }

func scatter(r *rand.Rand, size float32) geom.Transform {
	v := func() geom.Vec3 { return geom.Vec3{X: r.Float32() - 0.5, Y: r.Float32() - 0.5, Z: r.Float32() - 0.5} }
	return geom.Transform{Pos: v().Scale(size), Rot: geom.AxisAngle(v(), r.Float32()*size)}
}

func numbered(first, count int) (parts []scene.Part) {
	for i := range count {
		parts = append(parts, scene.Part(first+i))
	}
	return parts
}

func expectMoves(t *testing.T, what string, m *scene.Model, want ...scene.Part) {
	t.Helper()
	var batch scene.Batch
	m.Update(&batch)
	if got, _ := batch.Flush(); !slices.Equal(got, want) {
		t.Fatalf("%s: parts %v moved, want %v", what, got, want)
	}
}

func TestNoPartStraysBeyondTheBound(t *testing.T) {
	const bones, rounding = 24, 1e-4
	limits := scene.Thresholds{Distance: 0.02, Angle: 0.03}
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 0))
		var rig scene.Rig
		var parents [bones]scene.Bone
		var offsets, mounts, truth, drawn [bones]geom.Transform
		var animated []scene.Bone
		for i := range scene.Bone(bones) {
			parents[i], offsets[i], mounts[i] = max(i-1-scene.Bone(r.IntN(3)), 0), scatter(r, 1), scatter(r, 1)
			if i > 0 && r.IntN(3) == 0 {
				rig.Fixed(parents[i], offsets[i])
			} else if i > 0 {
				animated = append(animated, rig.Animated(parents[i], offsets[i]))
			}
			rig.Part(i, mounts[i])
		}
		m, scale, moves := rig.NewModel(numbered(0, bones)...), 0.25+3*r.Float32(), 0
		m.SetScale(scale)
		m.SetThresholds(limits)
		scaled := func(t geom.Transform) geom.Transform { t.Pos = t.Pos.Scale(scale); return t }
		var batch scene.Batch
		for range 200 {
			truth[0] = offsets[0]
			m.Place(offsets[0])
			for _, bone := range animated {
				offsets[bone] = offsets[bone].Mul(scatter(r, 0.004))
				m.Pose(bone, offsets[bone])
			}
			m.Update(&batch)
			parts, transforms := batch.Flush()
			for i, part := range parts {
				drawn[part], moves = transforms[i], moves+1
			}
			for i := range bones {
				if i > 0 {
					truth[i] = truth[parents[i]].Mul(scaled(offsets[i]))
				}
				want := truth[i].Mul(scaled(mounts[i]))
				if want.Pos.Distance(drawn[i].Pos) > scale*rig.Bound(limits)+rounding ||
					want.Rot.Angle(drawn[i].Rot) > limits.Angle+rounding ||
					truth[i].Pos.Distance(m.World(scene.Bone(i)).Pos) > rounding {
					t.Fatalf("seed %d: part %d is at %v, want %v", seed, i, drawn[i], want)
				}
			}
		}
		if moves > 200*bones/2 {
			t.Errorf("seed %d: %d moves are under half saved", seed, moves)
		}
	}
}

// lamp has part 0 on the root, 1 on a fixed arm, and 2 on an animated bulb at the arm's end.
func lamp() (m *scene.Model, arm, bulb scene.Bone) {
	var rig scene.Rig
	arm = rig.Fixed(scene.Root, at(1))
	bulb = rig.Animated(arm, at(1))
	for _, bone := range []scene.Bone{scene.Root, arm, bulb} {
		rig.Part(bone, geom.Transform{})
	}
	m = rig.NewModel(0, 1, 2)
	m.SetThresholds(scene.Thresholds{Distance: 1, Angle: 0.001})
	m.Update(new(scene.Batch))
	return m, arm, bulb
}

func TestAModelAtRestCausesNoMoves(t *testing.T) {
	m, _, bulb := lamp()
	m.SetThresholds(scene.Thresholds{})
	expectMoves(t, "untouched", m)
	m.Place(at(0))
	m.Pose(bulb, geom.Transform{Pos: geom.Vec3{X: 1}, Rot: geom.Quat{W: -1}})
	expectMoves(t, "posed as before", m)
}

func TestSlowDriftAddsUp(t *testing.T) {
	m, _, _ := lamp()
	for step := range 4 {
		m.Place(at(0.3 * float32(step)))
		expectMoves(t, "within the distance", m)
	}
	m.Place(at(1.2))
	expectMoves(t, "past it", m, 0, 1, 2)
	m.Place(geom.Transform{Pos: geom.Vec3{X: 1.2}, Rot: geom.AxisAngle(geom.Vec3{X: 1}, 0.0009)})
	expectMoves(t, "within the angle", m)
	m.Place(geom.Transform{Pos: geom.Vec3{X: 1.2}, Rot: geom.AxisAngle(geom.Vec3{X: 1}, 0.0011)})
	expectMoves(t, "past it", m, 0, 1, 2)
}

func TestFixedBonesAreSkippedWithTheirParentWhileAnimatedOnesRun(t *testing.T) {
	m, arm, bulb := lamp()
	var heard []float32
	for _, bone := range []scene.Bone{arm, bulb} {
		m.Hook(bone, func(world geom.Transform) { heard = append(heard, world.Pos.X) })
	}
	expectMoves(t, "once hooked", m, 0, 1, 2)
	m.Place(at(0.5))
	m.Pose(bulb, at(2))
	expectMoves(t, "the bulb alone", m, 2)
	if want := []float32{1, 2, 3.5}; !slices.Equal(heard, want) {
		t.Errorf("the hooks heard %v, want %v", heard, want)
	}
}

func TestThresholdsScaleLoosenAndTighten(t *testing.T) {
	m, _, _ := lamp()
	m.SetScale(10)
	expectMoves(t, "rescaled", m, 0, 1, 2)
	m.Place(at(9))
	expectMoves(t, "a giant's small step", m)
	m.SetThresholds(scene.Thresholds{Distance: 1}.Times(5))
	m.Place(at(40))
	expectMoves(t, "loosened", m)
	m.SetThresholds(scene.Thresholds{Distance: 1})
	expectMoves(t, "tightened", m, 0, 1, 2)
}

func TestAModelRecoversFromNaN(t *testing.T) {
	m, _, bulb := lamp()
	m.Pose(bulb, at(float32(math.NaN())))
	m.Update(new(scene.Batch))
	m.Pose(bulb, at(1))
	expectMoves(t, "sound again", m, 2)
}

func TestMisuseIsNamed(t *testing.T) {
	m, arm, _ := lamp()
	for want, misuse := range map[string]func(){
		"not animated": func() { m.Pose(arm, at(0)) },
		"no bone 9":    func() { m.World(9) },
		"scale":        func() { m.SetScale(0) },
		"thresholds":   func() { m.SetThresholds(scene.Thresholds{Angle: -1}) },
		"was given 1":  func() { new(scene.Rig).NewModel(0) },
		"from 0":       func() { new(scene.Batch).Move(1<<31, at(0)) },
		"finish a rig": func() { var rig scene.Rig; rig.NewModel(); rig.Fixed(scene.Root, at(0)) },
	} {
		t.Run(want, func(t *testing.T) {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("got %s", got)
				}
			}()
			misuse()
		})
	}
}

func TestABatchHoldsEachPartOnceWithItsLastMove(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	var batch scene.Batch
	for range 100 {
		want := map[scene.Part]geom.Transform{}
		for range 30 {
			if part := scene.Part(r.IntN(20)); r.IntN(3) == 0 {
				batch.Cancel(part)
				delete(want, part)
			} else {
				want[part] = scatter(r, 1)
				batch.Move(part, want[part])
			}
		}
		parts, transforms := batch.Flush()
		batch.Move(99, at(0)) // must not disturb what was flushed
		batch.Cancel(99)
		for i, part := range parts {
			if transforms[i] != want[part] {
				t.Fatalf("part %d goes to %v, want %v", part, transforms[i], want[part])
			}
			delete(want, part)
		}
		if len(want) > 0 {
			t.Fatalf("lost %v", want)
		}
	}
}
