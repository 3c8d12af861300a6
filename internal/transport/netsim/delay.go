package netsim

import "time"

// A ramp is a delay that changes evenly from one value to another.
type ramp struct {
	from, to time.Duration
	start    time.Time
	length   time.Duration
}

func (r *ramp) at(now time.Time) time.Duration {
	elapsed := now.Sub(r.start)
	if elapsed >= r.length {
		return r.to
	}
	return r.from + time.Duration(float64(r.to-r.from)*float64(elapsed)/float64(r.length))
}

// SetExtraDelay moves the delay that the link adds to its profile's, evenly over a time.
func (l *Link) SetExtraDelay(now time.Time, to, over time.Duration) {
	l.added = ramp{l.added.at(now), max(to, 0), now, over}
}

// bunching holds all datagrams for a while at the start of each period, as Wi-Fi does while it scans.
type bunching struct {
	start       time.Time
	hold, every time.Duration
}

func (b *bunching) wait(t time.Time) time.Duration {
	if b.every <= 0 {
		return 0
	}
	return max(b.hold-t.Sub(b.start)%b.every, 0)
}

// SetBunching holds datagrams for a while in every period, from now on. A period of 0 ends that.
func (l *Link) SetBunching(now time.Time, hold, every time.Duration) {
	l.bunching = bunching{now, min(hold, every), every}
}
