package geom_test

import (
	"fmt"
	"math"

	"github.com/afterimage/afterimage/geom"
)

const degree = math.Pi / 180

// Walk two metres towards a goal.
func ExampleVec3() {
	pos, goal := geom.Vec3{X: 1, Y: 2, Z: 3}, geom.Vec3{X: 7, Y: 2, Z: 11}
	pos = pos.Add(goal.Sub(pos).Normalize().Scale(2))
	fmt.Printf("at %.1f, %.1f m to go, halfway is %.1f\n", pos, pos.Distance(goal), pos.Lerp(goal, 0.5))
	// Output: at {2.2 2.0 4.6}, 8.0 m to go, halfway is {4.6 2.0 7.8}
}

// Find how far ahead and how far to the left a target lies.
func ExampleVec2() {
	pos, target := geom.Vec2{X: 1, Y: 1}, geom.Vec2{X: -2, Y: 5}
	facing, offset := geom.Vec2{Y: 10}.Normalize(), target.Sub(pos)
	fmt.Printf("%.0f ahead, %.0f left, %.0f away\n", facing.Dot(offset), facing.Cross(offset), pos.Distance(target))
	fmt.Printf("%.1f %.1f\n", pos.Lerp(target, 0.5), pos.Add(facing))
	// Output:
	// 4 ahead, 3 left, 5 away
	// {-0.5 3.0} {1.0 2.0}
}

func ExampleQuat_Rotate() {
	turn := geom.AxisAngle(geom.Vec3{Y: 1}, 90*degree)
	fmt.Printf("%.0f\n", turn.Rotate(geom.Vec3{X: 1, Y: 2, Z: 3}))
	// Output: {3 2 -1}
}

func ExampleQuat_Slerp() {
	from, to := geom.Identity(), geom.AxisAngle(geom.Vec3{Y: 1}, 270*degree)
	fmt.Printf("%.0f° of %.0f°\n", from.Angle(from.Slerp(to, 1.0/3))/degree, from.Angle(to)/degree)
	// Output: 30° of 90°
}

func ExampleAngleDiff() {
	fmt.Printf("%.0f° %.0f°\n", geom.AngleDiff(10*degree, 350*degree)/degree, geom.AngleDiff(0, 750*degree)/degree)
	// Output: 20° -30°
}
