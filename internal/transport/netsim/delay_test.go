package netsim

import (
	"slices"
	"testing"
	"time"
)

// arrivals sends a datagram every 100 ms for a second, and returns when each arrives, in milliseconds.
func arrivals(l *Link, start time.Time) (times []int64) {
	for i := range 10 {
		l.Send(start.Add(time.Duration(i)*100*time.Millisecond), []byte{0})
	}
	for d, ok := l.Receive(start.Add(time.Hour)); ok; d, ok = l.Receive(start.Add(time.Hour)) {
		times = append(times, d.Arrived.Sub(start).Milliseconds())
	}
	return times
}

func TestExtraDelayRisesEvenlyAndStays(t *testing.T) {
	l, start := NewLink(Profile{RoundTrip: 20 * time.Millisecond}, 1), time.Unix(1000, 0)
	l.SetExtraDelay(start, 40*time.Millisecond, 400*time.Millisecond)
	if got, want := arrivals(l, start), []int64{10, 120, 230, 340, 450, 550, 650, 750, 850, 950}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestBunchingHoldsDatagramsAtTheStartOfEachPeriod(t *testing.T) {
	l, start := NewLink(Profile{}, 1), time.Unix(1000, 0)
	l.SetBunching(start, 250*time.Millisecond, 500*time.Millisecond)
	if got, want := arrivals(l, start), []int64{250, 250, 250, 300, 400, 750, 750, 750, 800, 900}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
