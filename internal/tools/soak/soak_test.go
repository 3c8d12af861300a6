package soak_test

import (
	"testing"

	"github.com/afterimage/afterimage/internal/tools/soak"
)

func TestQuickSeedsKeepEveryGuarantee(t *testing.T) {
	t.Parallel()
	var tally soak.Tally
	for seed := range uint64(16) {
		if err := soak.Run(seed, &tally); err != nil {
			t.Error(err)
		}
	}
	if min(tally.Samples, tally.Spawns, tally.Messages, tally.Presses, tally.Resumes) == 0 {
		t.Errorf("the seeds left a feature unused: %+v", tally)
	}
}

// These found faults that need a rare coincidence. They hold only while seeds draw the same games.
func TestSeedsThatOnceFailed(t *testing.T) {
	t.Parallel()
	for fault, seed := range map[string]uint64{
		"a slot forgot an appearance that was still on screen":       61,
		"resuming forgave an overdrawn budget":                       267,
		"a slot fell into step right after a transfer, and misheard": 3800,
	} {
		if err := soak.Run(seed, new(soak.Tally)); err != nil {
			t.Errorf("%s: %v", fault, err)
		}
	}
}

func TestASeedReplaysExactly(t *testing.T) {
	t.Parallel()
	var first, second soak.Tally
	if soak.Run(2, &first) != nil || soak.Run(2, &second) != nil || first != second {
		t.Errorf("got %+v, then %+v", first, second)
	}
}
