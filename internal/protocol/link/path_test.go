package link

import (
	"testing"
	"time"
)

func TestRoundTripFollowsANewRouteAtOnceAndIgnoresOneSlowPacket(t *testing.T) {
	const ms = time.Millisecond
	var p Path
	now := time.Unix(1000, 0)
	for _, c := range []struct {
		trip    time.Duration
		samples int
		want    time.Duration
	}{
		{100 * ms, 20, 100 * ms}, {3000 * ms, 1, 100 * ms}, {100 * ms, 3, 100 * ms}, {500 * ms, 3, 500 * ms}, {40 * ms, 3, 40 * ms},
	} {
		for range c.samples {
			now = now.Add(50 * ms)
			p.measure(now, now.Add(c.trip))
		}
		if p.RoundTrip != c.want {
			t.Errorf("after %d of %v the round trip is %v", c.samples, c.trip, p.RoundTrip)
		}
	}
}
