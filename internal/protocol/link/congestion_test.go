package link_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage/internal/transport/netsim"
)

const second = time.Second

func reroute(down, up, over time.Duration) func(*flow) {
	return func(f *flow) {
		f.down.SetExtraDelay(f.now, down, over)
		f.up.SetExtraDelay(f.now, up, over)
	}
}

func bunch(hold, downEvery, upEvery time.Duration) func(*flow) {
	return func(f *flow) {
		f.down.SetBunching(f.now, hold, downEvery)
		f.up.SetBunching(f.now, hold, upEvery)
	}
}

func TestDelayThatIsNoQueueCutsNothing(t *testing.T) {
	for name, fault := range map[string]func(*flow){
		"a small step":     reroute(200*ms, 0, 0),
		"a large step":     reroute(0, second, 0),
		"a step each way":  reroute(300*ms, 300*ms, 0),
		"a steep ramp":     reroute(second, 0, 700*ms),
		"a ramp":           reroute(0, second, 2*second),
		"a ramp each way":  reroute(500*ms, 500*ms, second),
		"a slow ramp":      reroute(second, 0, 10*second),
		"bunches":          bunch(400*ms, second, 0),
		"bunches each way": bunch(200*ms, 200*ms, 200*ms),
		"slow frames":      func(f *flow) { f.frame = 300 * ms },
		"a frozen client":  func(f *flow) { f.nextDraw = f.now.Add(4 * second) },
	} {
		for _, net := range []string{"perfect", "clean", "average", "bad"} {
			for seed, demand := range []int{2000, 13_000, 60_000} {
				f := newFlow(network(net), demand, uint64(seed))
				f.run(3 * second)
				calm := f.budget.Rate()
				fault(f)
				var tenths []int
				for n := range 200 {
					if n == 120 {
						reroute(0, 0, second)(f)
					}
					tenths = append(tenths, f.run(100*ms))
					sent := 0
					for _, bytes := range tenths[max(n-9, 0):] {
						sent += bytes
					}
					if f.budget.Rate() < calm || n >= 9 && sent < demand*6/10 {
						t.Errorf("%s on %s: after %d tenths, %d of %d B/s at a rate of %d", name, net, n, sent, demand, f.budget.Rate())
						break
					}
				}
			}
		}
	}
}

// A small flow has only a packet or two in a trial, and they may be larger than all that it was measured by.
func TestRampCutsNothingOfASmallFlowThatGrowsMeanwhile(t *testing.T) {
	for _, net := range []string{"perfect", "average"} {
		for _, tick := range []time.Duration{second / 20, second / 30, second / 60} {
			for _, over := range []time.Duration{700 * ms, second, 1500 * ms} {
				for growsAfter := time.Duration(0); growsAfter < over; growsAfter += 20 * ms {
					f := newFlow(network(net), 500, 1)
					f.tick, f.whole = tick, true
					reroute(75*ms, 75*ms, 0)(f)
					f.run(2 * second)
					calm := f.budget.Rate()
					reroute(375*ms, 375*ms, over)(f)
					f.run(growsAfter)
					f.demand = 3000
					f.run(4 * second)
					if rate := f.budget.Rate(); rate < calm {
						t.Errorf("on %s with ticks of %v, growth %v into a ramp of %v left a rate of %d", net, tick, growsAfter, over, rate)
					}
				}
			}
		}
	}
}

func TestBottleneckIsFoundByASmallFlowOfWholeFrames(t *testing.T) {
	for _, rate := range []int{1000, 1500, 2000} {
		f := newFlow(network("average"), 500, 1)
		f.whole = true
		f.narrow(rate, 0)
		f.run(4 * second)
		f.demand = 3000
		if f.run(3 * second); f.budget.Rate() > rate*13/10 {
			t.Errorf("the rate is %d on a link of %d", f.budget.Rate(), rate)
		}
	}
}

func TestTrialIsNotRepeatedWhileARouteGrows(t *testing.T) {
	const demand = 10_000
	f := newFlow(network("clean"), demand, 1)
	f.run(3 * second)
	reroute(second, 0, 10*second)(f)
	if withheld := 12*demand - f.run(12*second); withheld > demand/4 {
		t.Errorf("%d bytes were withheld, which is more than one trial's", withheld)
	}
}

func TestTrialIsMildAtOneTickASecond(t *testing.T) {
	const demand = 5000
	f := newFlow(network("average"), demand, 1)
	f.tick = second
	f.run(10 * second)
	reroute(second, 0, 4*second)(f)
	for range 12 {
		if sent := f.run(second); sent < demand/2 {
			t.Errorf("sent %d of %d bytes", sent, demand)
		}
	}
}

func TestOverrunsStartNoTrial(t *testing.T) {
	f := newFlow(network("average"), 10_000, 1)
	f.run(3 * second)
	for _, f.tickTime = range []time.Duration{150 * ms, 600 * ms, 0, 200 * ms, 400 * ms, 3 * second, 0} {
		for range 40 {
			f.run(100 * ms)
			if f.budget.Pace() < 128<<10 {
				t.Fatalf("with ticks of %v the pace is %d", f.tickTime, f.budget.Pace())
			}
		}
	}
}

// wantUsed checks that a bottleneck is mostly in use, and that its queue is short.
func (f *flow) wantUsed(t *testing.T, rate int) {
	t.Helper()
	f.delays = nil
	sent := f.run(10*second) / 10
	slices.Sort(f.delays)
	if delay := f.delays[len(f.delays)*95/100]; sent < rate*6/10 || sent > rate*13/10 || delay > 400*ms {
		t.Errorf("sent %d B/s into %d, with a delay of %v", sent, rate, delay)
	}
}

func TestBottleneckIsFollowedAsItAppearsShrinksAndLifts(t *testing.T) {
	for _, rate := range []int{2000, 10_000, 100_000, 1_000_000} {
		for _, queueBytes := range []int{rate / 10, rate * 4} {
			t.Run(fmt.Sprint(rate, " with a queue of ", queueBytes), func(t *testing.T) {
				profile := network("average")
				if rate > 500_000 {
					profile.Jitter = 0 // it would shuffle a frame's packets by more than a receiver allows
				}
				f := newFlow(profile, 2*rate, 1)
				f.run(8 * second)
				for _, rate := range []int{rate, rate / 2} {
					f.narrow(rate, queueBytes)
					f.run(4 * second)
					f.wantUsed(t, rate)
				}
				f.narrow(0, 0)
				f.run(5 * second)
				if sent := f.run(second); sent < f.demand*9/10 {
					t.Errorf("once lifted, sent %d of %d B/s", sent, f.demand)
				}
			})
		}
	}
}

// Each packet takes a second to pass, so every Ack seems to end an outage. Much is still wasted on such a link.
func TestRateDoesNotRunAwayOnATrickleWithAShortQueue(t *testing.T) {
	x := newTransfer(t, netsim.Profile{RoundTrip: 100 * ms, Jitter: 10 * ms, BytesPerSecond: 1000, QueueBytes: 2000}, 0)
	x.Out[0].Push(0, make([]byte, 1<<20))
	x.run(20 * second)
	x.sent = nil
	x.run(40 * second)
	if sent := len(slices.Concat(x.sent...)) / 40; sent < 500 || sent > 10_000 {
		t.Errorf("sent %d B/s into 1000", sent)
	}
}

func TestBottleneckIsFoundByASenderThatWasQuiet(t *testing.T) {
	f := newFlow(network("average"), 1000, 1)
	f.narrow(10_000, 0)
	f.run(20 * second)
	f.demand = 30_000
	f.run(4 * second)
	f.wantUsed(t, 10_000)
}

func TestBottleneckIsFoundByASenderThatOverruns(t *testing.T) {
	f := newFlow(netsim.Profile{RoundTrip: 100 * ms}, 60_000, 1)
	f.tickTime = 100 * ms
	f.run(4 * second)
	f.narrow(15_000, 0)
	f.run(8 * second)
	f.wantUsed(t, 15_000)
}

func TestBottleneckIsFoundJustAfterARouteChange(t *testing.T) {
	f := newFlow(network("average"), 20_000, 1)
	f.run(4 * second)
	reroute(0, 300*ms, 0)(f)
	f.run(2 * second)
	f.narrow(10_000, 0)
	f.run(8 * second)
	f.wantUsed(t, 10_000)
}
