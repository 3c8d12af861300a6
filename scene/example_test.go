package scene_test

import (
	"fmt"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/scene"
)

func Example() {
	var rig scene.Rig
	arm := rig.Animated(scene.Root, geom.At(geom.Vec3{Y: 1.5}))
	rig.Part(arm, geom.At(geom.Vec3{X: 0.5}))

	const sleeve scene.Part = 7 // the engine's number for it
	model := rig.NewModel(sleeve)
	model.SetThresholds(scene.Thresholds{Distance: 0.01, Angle: 0.02})

	var batch scene.Batch
	for _, x := range []float32{10, 10.001, 11} {
		model.Place(geom.At(geom.Vec3{X: x}))
		model.Update(&batch)
		parts, _ := batch.Flush()
		fmt.Println("moved:", parts)
	}
	// Output:
	// moved: [7]
	// moved: []
	// moved: [7]
}
