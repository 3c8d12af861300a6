package snapshot

import "testing"

func TestTurnsFallOnceInEachInterval(t *testing.T) {
	for _, interval := range []int64{1, 2, 3, 7, 63, 64, 65, 200} {
		for frame := range int64(450) {
			for slot := range 192 {
				got := turns(frame, slot/64, interval)>>(slot%64)&1 != 0
				if want := (frame+int64(slot))%interval == 0; got != want {
					t.Fatalf("interval %d, frame %d, slot %d: got %v", interval, frame, slot, got)
				}
			}
		}
	}
}
