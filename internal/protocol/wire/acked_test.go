package wire

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/afterimage/afterimage/internal/protocol/codec"
)

// usable lists the frames that a basis may have, newest first.
func usable(a Acked) (frames []int64) {
	for frame, gaps := a.Newest, a.Gaps; frame != 0 && a.Newest-frame <= MaxSpan; gaps >>= 8 {
		if frames = append(frames, frame); gaps&0xff == 0 {
			break
		}
		frame -= int64(gaps & 0xff)
	}
	return frames
}

func TestAckedKeepsTheNewestFramesInAnyOrderOfArrival(t *testing.T) {
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 0))
		var a Acked
		var all []int64
		for now := int64(100); len(all) < 60; now += r.Int64N(1<<(seed%8)) + 1 {
			frame := now - r.Int64N(90)*(r.Int64N(3)/2)
			a.Add(frame)
			all = append(all, frame)
			slices.Sort(all)
			want := slices.Compact(slices.Clone(all))
			slices.Reverse(want)
			want = slices.DeleteFunc(want[:min(len(want), codec.MaxBasis)], func(f int64) bool { return a.Newest-f > MaxSpan })
			if got := usable(a); !slices.Equal(got, want) {
				t.Fatalf("seed %d: got %v, want %v", seed, got, want)
			}
			oldest := now - r.Int64N(20)
			want = slices.DeleteFunc(want, func(f int64) bool { return f < oldest })
			if got := usable(a.Since(oldest)); !slices.Equal(got, want) {
				t.Fatalf("seed %d: since %d got %v, want %v", seed, oldest, got, want)
			}
		}
	}
}

func TestPeriodNeedsEvenGapsUpToTheBasis(t *testing.T) {
	for _, c := range []struct {
		frames                      []int64
		basis, frame, periodic, due int64
	}{
		{[]int64{9, 10}, 10, 13, 1, 1},
		{[]int64{9, 10}, 11, 13, 0, 0},
		{[]int64{2, 6, 10}, 13, 18, 1, 1},
		{[]int64{2, 6, 10}, 13, 19, 1, 0},
		{[]int64{2, 6, 10}, 14, 18, 0, 0},
		{[]int64{4, 7, 10}, 10, 310, 1, 1},
		{[]int64{3, 6, 10}, 10, 14, 0, 0},
		{[]int64{10}, 10, 11, 0, 0},
	} {
		var a Acked
		for _, frame := range c.frames {
			a.Add(frame)
		}
		if periodic, due := a.Period(c.basis, c.frame); int64(periodic) != c.periodic || int64(due) != c.due {
			t.Errorf("%+v: got %d and %d", c, periodic, due)
		}
	}
}
