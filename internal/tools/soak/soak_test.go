package soak_test

import (
	"testing"

	"github.com/afterimage/afterimage/internal/tools/soak"
)

func TestQuickSeedsKeepEveryGuarantee(t *testing.T) {
	t.Parallel()
	var stats soak.Stats
	for seed := range uint64(16) {
		if err := soak.Run(seed, &stats); err != nil {
			t.Error(err)
		}
	}
	if min(stats.Samples, stats.Spawns, stats.Messages, stats.Presses, stats.Resumes, stats.Recoveries, stats.Versions) == 0 {
		t.Errorf("the seeds left a feature unused: %+v", stats)
	}
}

// These found faults that need a rare coincidence. They hold only while seeds draw the same games.
func TestSeedsThatOnceFailed(t *testing.T) {
	t.Parallel()
	for fault, seed := range map[string]uint64{
		"a slot forgot an appearance that was still on screen":           61,
		"messages before a kick come ahead of their tick":                36,
		"what stood in after a prediction named an entity that had gone": 5490,
		"resuming forgave an overdrawn budget":                           267,
		"a slot was misread in the first packet after a transfer":        3800,
	} {
		if err := soak.Run(seed, new(soak.Stats)); err != nil {
			t.Errorf("%s: %v", fault, err)
		}
	}
}

func TestASeedReplaysExactly(t *testing.T) {
	t.Parallel()
	var first, second soak.Stats
	if soak.Run(2, &first) != nil || soak.Run(2, &second) != nil || first != second {
		t.Errorf("got %+v, then %+v", first, second)
	}
}
