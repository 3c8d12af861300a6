package clock

import (
	"slices"
	"time"
)

const (
	peakMemory = 12 * time.Second
	// Late packets that are closer together than this are one peak.
	peakWidth = 300 * time.Millisecond
	maxJitter = 500 * time.Millisecond
	// The estimate falls by this much of the time that passes, so that the picture speeds up too little to notice.
	jitterFall = 0.05
)

// A Jitter estimates how late packets come, in ticks at full speed. Bunches are too rare for a percentile to show, so it goes by the
// highest peak of late, as far as the second highest bears that out: one hitch buys no delay.
type Jitter struct {
	most, median float64
	peaks        []peak
	last         time.Duration
}

type peak struct {
	at   time.Duration
	late float64
}

// Most returns the estimate.
func (j *Jitter) Most() float64 { return j.most }

// Add notes how late a packet was, at a time since any epoch.
func (j *Jitter) Add(cadence Cadence, at time.Duration, late float64) {
	j.peaks = slices.DeleteFunc(j.peaks, func(p peak) bool { return at-p.at > peakMemory })
	if n := len(j.peaks); n == 0 || at-j.peaks[n-1].at > peakWidth {
		j.peaks = append(j.peaks, peak{at, late})
	} else if late > j.peaks[n-1].late {
		j.peaks[n-1] = peak{at, late}
	}

	var highest, second float64
	for _, p := range j.peaks {
		highest, second = max(highest, p.late), max(second, min(highest, p.late))
	}
	fallen := j.most - jitterFall*cadence.Ticks(max(at-j.last, 0))
	j.most, j.last = max(min(highest, 1.5*second, cadence.Ticks(maxJitter)), fallen), at

	// Small steps towards each sample settle on the median.
	step := j.most / 64
	j.median = min(max(j.median+min(max(late-j.median, -step), step), 0), j.most)
}
