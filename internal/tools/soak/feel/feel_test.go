package feel

import "testing"

func TestQuickSeedsFeelRight(t *testing.T) {
	for seed := range uint64(300) {
		if _, failure := Run(seed); failure != nil {
			t.Errorf("seed %d, tick %d: %s", seed, failure.Tick, failure.Detail)
		}
	}
}
