package overload

import (
	"math"
	"time"
)

const (
	// A client takes a longer silence for a dead link. One of exactly 200 ms, at 20 frames a second, would also need a
	// basis longer than the history, which is dear.
	maxPeriod     = 190 * time.Millisecond
	maxFullPeriod = time.Second

	// Ticks fit if they take up to this share of their time.
	fits = 0.9
	// Shedding must be able to save this share of a tick to be worth a worse picture.
	leastSaving = 0.1
	// No level is taken to cost less or more than these shares of the one below.
	minRatio, maxRatio = 0.25, 0.9
)

// A level says how often state is sent, in frames.
type level struct {
	period, fullPeriod int
	// ratio is what sending takes, as a share of what it takes at the level below.
	ratio float64
}

// levels starts with the one that sheds nothing.
type levels []level

// typical has the ratios of the benchmark's crowd.
var typical = levels{{1, 1, 1}, {1, 4, 0.8}, {2, 6, 0.7}, {3, 6, 0.85}, {5, 10, 0.8}, {10, 20, 0.8}}

// levelsAt returns the levels whose gaps are short enough at a send rate.
func levelsAt(sendRate int) (usable levels) {
	lasts := func(frames int) time.Duration { return time.Duration(frames) * time.Second / time.Duration(sendRate) }
	for _, l := range typical {
		if l.period > 1 && lasts(l.period) > maxPeriod || lasts(l.fullPeriod) > maxFullPeriod {
			break
		}
		usable = append(usable, l)
	}
	return usable
}

// cost returns what sending takes at a level, as a share of what it takes with no shedding.
func (ls levels) cost(level int) float64 {
	cost := 1.0
	for _, l := range ls[:level+1] {
		cost *= l.ratio
	}
	return cost
}

// choose returns the lowest level that is good enough, given the load at one.
func (ls levels) choose(at int, load Load) int {
	expected := func(level int) float64 { return load.Other + load.Send*ls.cost(level)/ls.cost(at) }
	worst, best, least := expected(0), expected(len(ls)-1), leastSaving
	if at > 0 {
		least /= 2 // or noise would start and stop it
	}
	if worst-load.Other < least*worst || best >= 1 && worst-best < least*worst {
		return 0
	}
	// Where no level fits, the last few per cent are not worth one, unless they decide whether the tick rate holds.
	enough := max(fits, best+min(math.Abs(1-best)/2, leastSaving*best))
	level := 0
	for expected(level) > enough {
		level++
	}
	return level
}

// learn corrects the ratios between two levels from the loads on either side of a change.
func (ls levels) learn(from, to int, before, after Load) {
	low, high, atLow, atHigh := from, to, before, after
	if to < from {
		low, high, atLow, atHigh = to, from, after, before
	}
	if atHigh.Send <= 0 || atLow.Total() <= atHigh.Other {
		return
	}
	measured := atHigh.Send / (atLow.Total() - atHigh.Other)
	factor := math.Pow(measured*ls.cost(low)/ls.cost(high), 1/float64(high-low))
	if to > from {
		// A burst of work often ends just after a rise. To credit the level with that would keep the server there.
		factor = max(factor, 1)
	}
	for level := low + 1; level <= high; level++ {
		ls[level].ratio = min(max(ls[level].ratio*factor, minRatio), maxRatio)
	}
}

// A Plan says what one frame sends. The zero value sheds nothing.
type Plan struct {
	// Level is above 0 while the server sheds. Then one frame of every Period has packets, and one of every FullPeriod
	// is Full.
	Level, Period, FullPeriod int
	Frame                     Frame
}

// A Frame is how much a frame sends.
type Frame uint8

// The kinds of frame.
const (
	Full    Frame = iota
	Partial       // it leaves out what is far
	Skipped       // it has no packets
)
