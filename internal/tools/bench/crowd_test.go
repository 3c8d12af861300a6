//go:build !race

// These runs use one goroutine, so the race detector would only slow them down.

package bench

import "testing"

func smallCrowd() CrowdOptions {
	o := tinyCrowd()
	o.Entities, o.Clients, o.Warmup, o.Ticks = 1000, 100, Warmup, 100
	return o
}

func TestSmallCrowdBytes(t *testing.T) {
	for name, c := range map[string]struct{ tolerance, bytes, errorP99 float64 }{
		"exact":     {0, 3550, 0.009},
		"tolerance": {0.1, 1320, 0.1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := smallCrowd()
			o.Tolerance = c.tolerance
			r := bench(t, o)
			within(t, "bytes", r.PayloadBytesPerClientS, 0.8*c.bytes, c.bytes)
			within(t, "error", r.ErrorP99M, c.errorP99/2, c.errorP99)
			within(t, "missing", r.MissingFraction, 0, 0.001)
			within(t, "delay", r.DelayMs, 50, 175)
		})
	}
}

func TestPriorityBeatsRoundRobinOnAShortBudget(t *testing.T) {
	t.Parallel()
	o := smallCrowd()
	o.Net, o.Budget, o.Ticks = "bad", 2000, 200
	ranked := bench(t, o)
	o.RoundRobin = true
	inTurn := bench(t, o)
	if !ranked.BudgetHeld || !inTurn.BudgetHeld {
		t.Errorf("over budget by %v and %v bytes", ranked.ExcessBytes, inTurn.ExcessBytes)
	}
	within(t, "longest wait", ranked.LongestWaitS, 0.05, 5)
	within(t, "error", ranked.ErrorP99M, 0, inTurn.ErrorP99M/2)
}

func TestRandomMotionCostsLittleMoreThanPlainPacking(t *testing.T) {
	t.Parallel()
	o := tinyCrowd()
	o.Entities, o.Clients, o.Random, o.Warmup = 300, 2, true, Warmup
	r := bench(t, o)
	within(t, "bytes", r.BytesPerEntityTick, 0.95*r.Motion, 1.05*r.Motion)
	within(t, "longest wait", r.LongestWaitS, 0, 0)
}

func TestClientsOfThreeVersionsAreSentTheSameBytes(t *testing.T) {
	t.Parallel()
	o := tinyCrowd()
	o.Net, o.Clients = "average", 12
	same := bench(t, o)
	o.Versions = true
	if mixed := bench(t, o); mixed.PayloadBytesPerClientS != same.PayloadBytesPerClientS || mixed.ErrorP99M != same.ErrorP99M {
		t.Errorf("three versions give %+v, and one %+v", mixed, same)
	}
}
