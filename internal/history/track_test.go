package history

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// Each version's one lane is its place in the list of all pushes.
func TestTrackAgreesWithAListOfAllPushes(t *testing.T) {
	const remembered = 20
	pool := NewPool(1, 1, remembered)
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 0))
		var track Track
		pushes := []int64{1<<32 - 100}
		track.Open(pool, pushes[0], []int32{0}, [][]byte{{0}})
		for n := 1; n < 150; n++ {
			now := pushes[n-1] + 1 + r.Int64N(50)*int64(r.IntN(int(2+seed%20))/int(1+seed%20))
			pushes = append(pushes, now)
			track.Push(now, []int32{int32(n)}, [][]byte{{byte(n)}})

			frame := now + 2 - r.Int64N(3*remembered)
			after, _ := slices.BinarySearch(pushes, frame+1)
			v := track.At(frame)
			if v == Lost {
				if after > 0 && now-frame < remembered {
					t.Fatalf("seed %d: lost what applied %d frames ago", seed, now-frame)
				}
				continue
			}
			if want := after - 1; int(track.Row(v)[0]) != want || int(track.Blobs(v)[0][0]) != want {
				t.Fatalf("seed %d: got version %v, want %d", seed, track.Row(v), want)
			}
			checkRecall(t, &track, frame, pushes[n+1-int(track.count):after], after-1)
		}
		track.Close()
	}
}

func checkRecall(t *testing.T, track *Track, frame int64, held []int64, version int) {
	t.Helper()
	const count = 4
	wantNewest, wantFrames := held[len(held)-1], uint64(0)
	for _, pushed := range held[max(len(held)-count, 0):] {
		wantFrames |= 1 << (wantNewest - pushed)
	}
	if newest, frames := track.Pushes(frame, count); newest != wantNewest || frames != wantFrames {
		t.Fatalf("got pushes %d %b, want %d %b", newest, frames, wantNewest, wantFrames)
	}
	var rows [count][]int32
	if track.Run(frame, rows[:]) {
		for i, row := range rows {
			if wantFrames != 1<<count-1 || int(row[0]) != version-i {
				t.Fatalf("got run %v from version %d, with pushes %b", rows, version, wantFrames)
			}
		}
	}
}

func TestRareChangesKeepATrackShallow(t *testing.T) {
	var track Track
	track.Open(NewPool(1, 0, 20), 1, []int32{0}, nil)
	for frame := int64(100); frame < 1000; frame += 100 {
		track.Push(frame, []int32{1}, nil)
	}
	if track.size != shallow {
		t.Fatalf("the ring holds %d versions", track.size)
	}
}
