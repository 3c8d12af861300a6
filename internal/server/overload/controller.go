// Package overload decides how much work a server sheds. It has one level for the whole server.
//
// The level rises only while two things agree: the times that the server is given show it falling behind, and a
// stopwatch shows that its ticks fill their time. So a loop that sleeps too long sheds nothing, and neither does a run
// in virtual time, however slow the machine. The level falls as soon as the stopwatch says that a lower one would fit.
// Start reading at Controller.judge.
package overload

import (
	"time"

	"github.com/afterimage/afterimage/internal/protocol/clock"
)

const (
	// Ticks are judged in windows of at least this length, which each start with a full frame.
	minWindow = 180 * time.Millisecond
	// A window is late if it takes this much longer than it should.
	lateBy = 0.01
	// What was learned of the levels' costs is forgotten after so long, in case the load changed as it was measured.
	memory = 30 * time.Second
)

// A Controller is told of each tick in this order: BeginTick; if it has a frame, NextFrame, BeginSend and EndSend; and
// EndTick.
type Controller struct {
	meter   meter
	cadence clock.Cadence
	levels  levels
	level   int
	pinned  bool
	ticking bool

	// The window under way.
	began         time.Time
	ticks, frames int
	afterFrame    bool

	// load and late are of the last window, and windows counts those at this level.
	load    Load
	late    bool
	windows int

	// The last change of level.
	from       int
	loadBefore Load
	changed    time.Time
}

// New returns a Controller that times ticks with the system's monotonic clock.
func New(cadence clock.Cadence) *Controller {
	return &Controller{meter: meter{stopwatch: time.Now, machine: &process}, cadence: cadence, levels: levelsAt(cadence.SendRate)}
}

// UseStopwatch replaces the system's clock, for a server that has a simulated machine to itself.
func (c *Controller) UseStopwatch(stopwatch func() time.Time) {
	c.meter = meter{stopwatch: stopwatch, machine: &machine{cores: func() int { return 1 }}}
}

// Pin holds a level whatever the load, or the highest if there is no such. It is for benchmarks and tests.
func (c *Controller) Pin(level int) {
	c.level, c.pinned, c.frames = min(level, len(c.levels)-1), true, 0
}

// Load returns that of the last window.
func (c *Controller) Load() Load { return c.load }

// Plan returns the level in force, as the plan of a full frame.
func (c *Controller) Plan() Plan {
	l := &c.levels[c.level]
	return Plan{Level: c.level, Period: l.period, FullPeriod: l.fullPeriod}
}

// BeginTick may change the level.
func (c *Controller) BeginTick(now time.Time) {
	due, took := c.cadence.Duration(float64(c.ticks)), now.Sub(c.began)
	if c.ticks == 0 {
		c.meter.take(minWindow) // the machine worked before this server began
		c.began = now
	} else if max(due, took) >= minWindow && c.afterFrame && c.frames%c.levels[c.level].fullPeriod == 0 {
		c.judge(now, c.meter.take(due), took.Seconds() > due.Seconds()*(1+lateBy))
		c.began, c.ticks, c.frames = now, 0, 0
	}
	c.ticks, c.ticking, c.afterFrame = c.ticks+1, true, false
	c.meter.lap()
}

// NextFrame returns the plan of the tick's frame. It counts frames itself, since a late region's numbers jump.
func (c *Controller) NextFrame() Plan {
	plan := c.Plan()
	if c.frames%plan.Period != 0 {
		plan.Frame = Skipped
	} else if c.frames%plan.FullPeriod != 0 {
		plan.Frame = Partial
	}
	c.frames, c.afterFrame = c.frames+1, true
	return plan
}

// BeginSend starts the work for single clients. It and EndSend ignore the frames of a region that is idle.
func (c *Controller) BeginSend() {
	if c.ticking {
		c.meter.addOther()
	}
}

// EndSend follows BeginSend.
func (c *Controller) EndSend() {
	if c.ticking {
		c.meter.addSend()
	}
}

// EndTick stops the stopwatch.
func (c *Controller) EndTick() {
	c.meter.addOther()
	c.ticking = false
}

// judge ends a window. A stall spoils only one, so a rise takes two, and goes by the lighter.
func (c *Controller) judge(now time.Time, load Load, late bool) {
	steady, stillLate := load, late && c.late && c.windows > 0
	if c.windows > 0 {
		steady = lighter(load, c.load)
	}
	c.load, c.late, c.windows = load, late, c.windows+1
	if c.pinned {
		return
	}
	if c.windows == 2 && c.from != c.level {
		c.levels.learn(c.from, c.level, c.loadBefore, steady)
	} else if now.Sub(c.changed) > memory {
		copy(c.levels, typical)
	}
	if higher := c.levels.choose(c.level, steady); stillLate && higher > c.level {
		c.change(now, higher, steady)
	} else if lower := c.levels.choose(c.level, load); lower < c.level && (!late || higher < c.level) {
		c.change(now, lower, steady) // a stall in the game's step alone must not make shedding look useless
	}
}

func (c *Controller) change(now time.Time, level int, load Load) {
	c.from, c.loadBefore, c.changed = c.level, load, now
	c.level, c.windows = level, 0
}
