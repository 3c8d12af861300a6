// Package clock relates three kinds of time: the server's ticks, the frames in which it sends, and a client's own.
//
// Packets arrive unevenly, yet a client's clocks must run evenly and never backwards. Start reading at Sync, which
// estimates the server's time, and then at Slew, which follows the estimate. Pace tells clients of a slow server.
//
// A shift is not jitter. A stall or a new route moves the base of a frame's lateness for good, and is followed at once;
// only jitter that recurs adds delay. The server reports its own speed, since a client could not tell a slow server
// from a growing queue in time.
package clock

import (
	"math"
	"time"
)

// A Cadence spreads frames as evenly as it can over ticks. Both are numbered from 1.
type Cadence struct {
	TickRate, SendRate int
}

// Tick returns the tick on which a frame is sent.
func (c Cadence) Tick(frame int64) int64 {
	if c.SendRate == c.TickRate {
		return frame
	}
	return (frame*int64(c.TickRate) + int64(c.SendRate) - 1) / int64(c.SendRate)
}

// Frame returns the last frame sent on or before a tick.
func (c Cadence) Frame(tick int64) int64 { return tick * int64(c.SendRate) / int64(c.TickRate) }

// Frames returns the whole number of frames nearest to d, and at least one.
func (c Cadence) Frames(d time.Duration) int32 {
	return int32(min(max(math.Round(d.Seconds()*float64(c.SendRate)), 1), math.MaxInt32))
}

// Ticks returns d in ticks.
func (c Cadence) Ticks(d time.Duration) float64 { return d.Seconds() * float64(c.TickRate) }

// Duration returns the length of a number of ticks.
func (c Cadence) Duration(ticks float64) time.Duration {
	return time.Duration(math.Round(ticks / float64(c.TickRate) * float64(time.Second)))
}

// LongestGap returns the most ticks between two frames.
func (c Cadence) LongestGap() int64 { return c.Tick(1) }

// A Step is a tick that the game is to run. See the public Step.
type Step struct {
	Tick           int64
	Dt             float32
	Paused, Replay bool
}

// Step describes the first run of a tick.
func (c Cadence) Step(tick int64, paused bool) Step {
	if paused {
		return Step{Tick: tick, Paused: true}
	}
	return Step{Tick: tick, Dt: 1 / float32(c.TickRate)}
}
