package trace_test

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"testing"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/files/trace"
)

func TestMovesLinearlyAndJumpsAtATeleportsLaterRow(t *testing.T) {
	tr := read(t, head+"1700000000.1,a,0,0,0\n1700000000.3,a,2,0,0\n1700000000.5,a,50,0,0\n1700000000.7,a,52,0,0\n")
	track := &tr.Tracks[0]
	var jumps []int
	for i, want := range []float64{0, 0, 1, 2, 2, 50, 51, 52, 52} {
		tick := i - 1
		now := tr.Start + float64(tick)/10
		if got := track.At(now).X; math.Abs(got-want) > 1e-4 || track.Alive(now) != (tick >= 0 && tick <= 6) {
			t.Errorf("tick %d: x is %g, want %g; alive is %v", tick, got, want, track.Alive(now))
		}
		if track.Teleports(tr.Start+float64(tick-1)/10, now) {
			jumps = append(jumps, tick)
		}
	}
	if !slices.Equal(jumps, []int{4}) {
		t.Errorf("teleports at ticks %v, want 4 alone", jumps)
	}
}

func TestATeleportIsFarFasterThanTheBodysStepsAroundIt(t *testing.T) {
	for name, c := range map[string]struct {
		steps []float64 // metres in a tenth of a second
		jumps []int
	}{
		"an aircraft":           {[]float64{25, 25, 26, 26, 27, 27}, nil},
		"a car that gains":      {[]float64{5.8, 5.9, 6, 6.1, 6.2, 6.3}, nil},
		"a shot, and its stop":  {[]float64{0, 0, 0, 90, 90, 90, 0, 0, 0}, nil},
		"a receiver that lags":  {[]float64{0, 0, 24, 0, 0, 24, 0, 0, 24, 0, 0, 24, 0, 0, 24}, nil},
		"a short flight":        {[]float64{25, 25}, nil},
		"a walker that jumps":   {[]float64{0.1, 0.1, 7, 0.1, 0.1}, []int{2}},
		"a dash from rest":      {[]float64{0, 0, 5, 0, 0}, nil},
		"there and back":        {[]float64{1, 1, 50, -50, 1, 1}, []int{2, 3}},
		"a car that is reset":   {[]float64{8, 8, 8, -500, 8, 8}, []int{3}},
		"a first and last step": {[]float64{50, 1, 1, 1, 1, 1, 1, 50}, []int{0, 7}},
		"an only step":          {[]float64{50}, []int{0}},
	} {
		text, x := head+"0,a,0,0,0\n", 0.0
		for i, step := range c.steps {
			x += step
			text += fmt.Sprintf("%g,a,%g,0,0\n", float64(i+1)/10, x)
		}
		track := &read(t, text).Tracks[0]
		var jumps []int
		for i := range c.steps {
			if track.Teleports(float64(i)/10, float64(i+1)/10) {
				jumps = append(jumps, i)
			}
		}
		if !slices.Equal(jumps, c.jumps) {
			t.Errorf("%s: steps %v are teleports, want %v", name, jumps, c.jumps)
		}
	}
}

func TestRotationsTakeTheShortestArc(t *testing.T) {
	yaw := read(t, "t,id,x,y,z,yaw (deg)\n0,a,0,0,0,170\n1,a,0,0,0,-150\n").Tracks[0].At(0.25).Yaw
	if math.Abs(yaw-math.Pi) > 1e-9 {
		t.Errorf("yaw is %g, want π", yaw)
	}
	// A quarter turn about y, with the sign flipped.
	quat := read(t, "t,id,x,y,z,qx,qy,qz,qw\n0,a,0,0,0,0,0,0,1\n1,a,0,0,0,0,-0.71,0,-0.71\n").Tracks[0].At(0.5).Quat
	if want := geom.AxisAngle(geom.Vec3{Y: 1}, math.Pi/4); quat.Angle(want) > 1e-5 {
		t.Errorf("rotation is %v, want %v", quat, want)
	}
}

func TestWritesWhatItReads(t *testing.T) {
	for _, text := range []string{
		"t,id,x,y,z,yaw\n0,\"a,b\",1,2,3,40\n0.016667,\"a,b\",1,2,3,40.5\n",
		"t,id,x,y,z,qx,qy,qz,qw\n1700000000,007,100,0,0,0.5,-0.5,0.5,0.5\n1700000000.05,007,0,0,0,0,0,0,1\n",
	} {
		if got := rewrite(t, read(t, text)); got != text {
			t.Errorf("wrote\n%swant\n%s", got, text)
		}
	}
}

func TestFlushReportsAFailedWrite(t *testing.T) {
	r, w := io.Pipe()
	r.Close()
	if err := trace.NewWriter(w, trace.Yaw).Flush(); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

func TestAnIDIsNeverWrittenAsAFormula(t *testing.T) {
	if got := rewrite(t, read(t, head+"0,=1+1,0,0,0\n1,-7,0,0,0\n")); got != head+"0,'=1+1,0,0,0\n1,-7,0,0,0\n" {
		t.Errorf("wrote\n%s", got)
	}
}
