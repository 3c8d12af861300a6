package bvh_test

import (
	"strings"
	"testing"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/tools/bvh"
)

const arm = "HIERARCHY\r\nROOT Shoulder\r{" + `
	OFFSET 7 7 7
	CHANNELS 4 Xposition Yposition Zrotation Xrotation
	JOINT Elbow
	{
		OFFSET 0 2 0
		CHANNELS 1 Yrotation
		End Site
		{
			OFFSET 0 3 0
		}
	}
}
MOTION
Frames:	3
Frame Time: .5
1 2 90 90 0
3 2 90 90 1e-016
5 2 0 0 0
`

func TestChannelsApplyInTheirOrderAndFramesBlendAndLoop(t *testing.T) {
	clip, err := bvh.Parse(arm)
	if err != nil {
		t.Fatal(err)
	}
	if j := clip.Joints; len(j) != 2 || j[1].Parent != 0 || j[0].Tip.Y != 2 || j[1].Tip.Y != 3 || clip.Seconds() != 1 {
		t.Fatalf("got %+v", clip)
	}
	for seconds, x := range map[float64]float32{0: 1, 0.25: 2, 1.25: 2} {
		// About X first, Y goes to Z, which the turn about Z leaves alone.
		elbow, want := clip.Pose(0, seconds).Mul(clip.Pose(1, seconds)).Pos, geom.Vec3{X: x, Y: 2, Z: 9}
		if elbow.Distance(want) > 1e-5 {
			t.Errorf("at %v s the elbow is at %v, want %v", seconds, elbow, want)
		}
	}
}

func TestMistakesAreNamedWithTheirLine(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{"Yrotation", "Wobble", `line 9: "Wobble" is not a channel`},
		{"0 2 0", "0 NaN 0", "line 8: expected a finite number"},
		{"Frames:\t3", "Frames: 4", "the file ends"},
		{"Frames:\t3", "Frames: 2", `line 21: "5" follows the last frame`},
		{"Frames:\t3", "Frames: 999999999", "a count of frames"},
		{".5", "0", "frame time"},
		{"End Site", strings.Repeat("JOINT a { OFFSET 0 0 0 CHANNELS 0 ", 300), "nest over"},
	} {
		_, err := bvh.Parse(strings.Replace(arm, c.from, c.to, 1))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
	for end := range len(arm) - 2 {
		if _, err := bvh.Parse(arm[:end]); err == nil {
			t.Errorf("the first %d bytes were accepted", end)
		}
	}
}
