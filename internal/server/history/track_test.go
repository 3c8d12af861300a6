package history

import (
	"bytes"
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
			blobs := [][]byte{nil}
			if n%3 == 0 {
				blobs[0] = bytes.Repeat([]byte{byte(n / 3)}, 1+n%7)
			}
			track.Push(now, []int32{int32(n)}, blobs)

			frame := now + 2 - r.Int64N(3*remembered)
			after, _ := slices.BinarySearch(pushes, frame+1)
			v := track.At(frame)
			if v == Lost {
				if after > 0 && now-frame < remembered {
					t.Fatalf("seed %d: lost what applied %d frames ago", seed, now-frame)
				}
				continue
			}
			if want := after - 1; int(track.Row(v)[0]) != want || int(track.RestoreBlobs(v, nil)[0][0]) != want/3 {
				t.Fatalf("seed %d: got version %v, want %d", seed, track.Row(v), want)
			}
			if oldest := track.Back(track.Run()); pushes[track.Row(oldest)[0]] != now-int64(track.Run()) {
				t.Fatalf("seed %d: a run of %d ends at version %v", seed, track.Run(), track.Row(oldest))
			}
		}
		track.Close()
	}
}

func TestRareChangesKeepATrackShallow(t *testing.T) {
	var track Track
	track.Open(NewPool(1, 0, 20), 1, []int32{0}, nil)
	for frame := int64(100); frame < 1000; frame += 100 {
		track.Push(frame, []int32{1}, nil)
	}
	if track.ring.Rows != shallow {
		t.Fatalf("the ring holds %d versions", track.ring.Rows)
	}
}
