package feel

import "testing"

func TestQuickSeedsFeelRight(t *testing.T) {
	t.Parallel()
	for seed := range uint64(60) {
		if _, failure := Run(1000 + seed); failure != nil {
			t.Errorf("seed %d, tick %d: %s", 1000+seed, failure.Tick, failure.Detail)
		}
	}
}

// These found faults that need a rare coincidence. They hold only while seeds draw the same games.
func TestSeedsThatOnceFailed(t *testing.T) {
	t.Parallel()
	for fault, seed := range map[string]uint64{
		"the server took a sample that was lost long ago for a recent one": 471,
		"the server missed that a packet was only late":                    782,
		"a delegated body backed up when it was detached":                  561,
		"a start fell in the frame of a resend":                            1185,
		"an input clock with no margin drifted late in slow motion":        23,
		"jitter grew in slow motion":                                       92,
		"a turn was not repeated for long enough under a tolerance":        71,
		"a small flow took a ramp for a queue":                             1107,
	} {
		if _, failure := Run(seed); failure != nil {
			t.Errorf("%s: %s", fault, failure.Detail)
		}
	}
}
