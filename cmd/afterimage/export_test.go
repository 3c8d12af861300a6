package main

import (
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/afterimage/afterimage/internal/files/trace"
)

// In this file a ship flies along X, turned a quarter about Y. A turret waits, rides on it from 1.1 s and goes at 2.4 s.
const goldenRecording = "../../record/testdata/version1.rec"

func TestExportWritesATraceThatReplayReads(t *testing.T) {
	path := filepath.Join(t.TempDir(), "match.csv")
	command(t, 0, "export", goldenRecording, "--out", path)
	motion, err := trace.Open(path, trace.Layout{})
	if err != nil || len(motion.Tracks) != 2 || motion.Rotation != trace.Quaternion {
		t.Fatalf("got %+v, %v", motion, err)
	}
	ship, turret := &motion.Tracks[0], &motion.Tracks[1]
	for _, c := range []struct{ got, want trace.Pose }{
		{ship.At(0.25), trace.Pose{X: 3.5, Y: 2}},
		{ship.At(10.2), trace.Pose{X: 103, Y: 2, Z: 500}},
		{turret.At(1), trace.Pose{X: -30}},
		{turret.At(2), trace.Pose{X: 21, Y: 2, Z: 499}},
	} {
		if c.got.Distance(c.want) > 0.01 {
			t.Errorf("got %+v, want %+v", c.got, c.want)
		}
	}
	if y := ship.At(1).Quat.Y; math.Abs(float64(y)-math.Sqrt2/2) > 1e-3 || turret.End() != 2.3 || turret.Len() != 15 {
		t.Errorf("the ship's turn has Y %v, and the turret has %d rows until %v", y, turret.Len(), turret.End())
	}
	command(t, 0, "replay", path, "--rate", "10")

	out, _ := command(t, 0, "export", goldenRecording, "--type", "Turret")
	contains(t, out, "t,id,x,y,z\n0,")
}

func TestExportSaysWhatIsWrong(t *testing.T) {
	whole, err := os.ReadFile(goldenRecording)
	cut := filepath.Join(t.TempDir(), "cut.rec")
	if err != nil || os.WriteFile(cut, whole[:len(whole)/2], 0o600) != nil {
		t.Fatal("cannot copy the recording", err)
	}
	out, errOut := command(t, exitFailure, "export", cut)
	contains(t, out, "\n1.9,")
	contains(t, errOut, "only the first", "damaged")

	_, errOut = command(t, exitFailure, "export", cut, "--type", "Ledger")
	contains(t, errOut, `no type "Ledger" with a position`)
	_, errOut = command(t, exitFailure, "export", "export_test.go")
	contains(t, errOut, "not an Afterimage recording")
	_, errOut = command(t, exitUsage, "export", cut, "--out", cut)
	contains(t, errOut, "overwrite")
}
