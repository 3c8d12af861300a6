package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

var small = options{walkers: 4, blades: 10, speed: 1.4, unit: 0.01, length: 2 * time.Second}

func TestLooserThresholdsSaveMovesAndKeepTheirBound(t *testing.T) {
	body := newSkeleton(stickFigure(), 1)
	var screens []*screen
	for _, limits := range levels {
		screens = append(screens, newScreen(body, limits, small.blades))
	}
	if err := play(small, screens); err != nil {
		t.Fatal(err)
	}
	for i, s := range screens[1:] {
		if s.boneMoves >= screens[i].boneMoves || s.grassMoves >= screens[i].grassMoves || s.grassMoves == 0 {
			t.Errorf("%+v: %d and %d moves save nothing", s.limits, s.boneMoves, s.grassMoves)
		}
		if bound := body.rig.Bound(s.limits); s.worst == 0 || s.worst > bound {
			t.Errorf("%+v: the worst error is %v, and the bound %v", s.limits, s.worst, bound)
		}
	}
}

func TestItPlaysAClipAndNamesABadOne(t *testing.T) {
	const slide = `HIERARCHY ROOT Box { OFFSET 0 0 0 CHANNELS 1 Xposition End Site { OFFSET 0 100 0 } }
		MOTION Frames: 2 Frame Time: 10 0 100`
	o := small
	o.clip, o.speed = filepath.Join(t.TempDir(), "slide.bvh"), 0
	var out strings.Builder
	runClip := func(text string) error {
		if err := os.WriteFile(o.clip, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return run(o, &out)
	}
	// With no thresholds, each of the four boxes moves in every frame.
	err := runClip(slide)
	if words := strings.Join(strings.Fields(out.String()), " "); err != nil || !strings.Contains(words, "0° 4.0 0%") {
		t.Errorf("error %v after:\n%s", err, &out)
	}
	if err := runClip(slide + " 7"); err == nil || !strings.Contains(err.Error(), "slide.bvh: line 2") {
		t.Errorf("got %v", err)
	}
}
