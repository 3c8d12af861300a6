package crowd_test

import (
	"math"
	"testing"

	"github.com/afterimage/afterimage/internal/tools/crowd"
)

// The values come from the JavaScript class: new Crowd(100, 1) after 400 steps.
func TestAgreesWithTheColyseusHarness(t *testing.T) {
	c := crowd.New(100, 1)
	for range 400 {
		c.Step()
	}
	for i, want := range map[int]crowd.Walker{
		0:  {X: 74.851186774, Y: 7.840172127, Z: 6.663303026, Yaw: 0.433069934, Health: 59, Anim: crowd.Walk},
		49: {X: 38.547597577, Y: 4.301397020, Z: 92.913718590, Yaw: 4.004608003, Health: 17, Anim: crowd.Run},
		99: {X: 55.690195723, Y: 6.847950635, Z: 44.723417466, Yaw: 2.283174452, Health: 89, Anim: crowd.Walk},
	} {
		got := c.Walkers[i]
		miss := math.Abs(got.X-want.X) + math.Abs(got.Y-want.Y) + math.Abs(got.Z-want.Z) + math.Abs(got.Yaw-want.Yaw)
		if miss > 1e-6 || got.Health != want.Health || got.Anim != want.Anim {
			t.Errorf("walker %d is %+v, want %+v", i, got, want)
		}
	}
}

func TestWalksAndRestsAlikeAtEveryRate(t *testing.T) {
	for _, rate := range []int{1, 5, 20, 128} {
		c := crowd.NewAtRate(300, 1, rate)
		var moves, metres float64
		for range 10 * rate {
			before := append([]crowd.Walker(nil), c.Walkers...)
			c.Step()
			for i, w := range c.Walkers {
				metres += math.Hypot(w.X-before[i].X, w.Z-before[i].Z)
				if w.Moved {
					moves++
				}
			}
		}
		moving, speed := moves/float64(300*10*rate), metres/moves*float64(rate)
		if moving < 0.6 || moving > 0.8 || speed < 2.8 || speed > 3.8 {
			t.Errorf("at %d Hz, %.0f%% move, at %.1f m/s", rate, 100*moving, speed)
		}
	}
}
