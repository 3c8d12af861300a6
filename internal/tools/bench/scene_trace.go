package bench

import (
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/afterimage/afterimage/internal/files/trace"
)

// Beyond these, in seconds, a trace's times are taken for a mistake.
const maxTraceGap, maxTraceLength = 3600, 6 * 3600

// A traceScene plays a recording to a client that sees all of it.
type traceScene struct {
	*trace.Trace
	rate      float64
	now, last int64
	// The server and the client each pass through the trace at their own time.
	played, shown sweep
}

// A sweep follows which tracks are there as time goes on, so that a tick costs nothing for the rest.
type sweep struct {
	tracks []int
	next   int
	last   float64
}

// to returns the tracks that are there at time t, or were at some time since the last call.
func (w *sweep) to(all []trace.Track, t float64) []int {
	w.tracks = slices.DeleteFunc(w.tracks, func(i int) bool { return !all[i].Alive(w.last) })
	for ; w.next < len(all) && (all[w.next].Start() <= t || all[w.next].Alive(t)); w.next++ {
		w.tracks = append(w.tracks, w.next)
	}
	w.last = t
	return w.tracks
}

func newTraceScene(t *trace.Trace, rate int) (*traceScene, error) {
	if err := checkTimes(t); err != nil {
		return nil, err
	}
	const rounding = 1e-6
	s := &traceScene{Trace: t, rate: float64(rate), last: int64((t.End-t.Start)*float64(rate)+rounding) + 1}
	if s.last < 2 {
		return nil, fmt.Errorf("the trace lasts %g s, less than one tick, so it holds no motion to measure", t.End-t.Start)
	}
	return s, nil
}

func checkTimes(t *trace.Trace) error {
	if t.End-t.Start <= maxTraceGap {
		return nil
	}
	var times []float64
	for _, track := range t.Tracks {
		for i := range track.Len() {
			times = append(times, track.Row(i).Time)
		}
	}
	slices.Sort(times)
	for i, time := range times[1:] {
		if time-times[i] > maxTraceGap {
			return fmt.Errorf("the trace has no row between t=%.15g and t=%.15g, over an hour: "+
				"look for a stray timestamp, or pass --time-unit if it is not in seconds", times[i], time)
		}
	}
	if length := t.End - t.Start; length > maxTraceLength {
		return fmt.Errorf("the trace lasts %.1f hours, and the limit is %d: cut it, or pass --time-unit if it is not in seconds",
			length/3600, maxTraceLength/3600)
	}
	return nil
}

func (s *traceScene) size() int                 { return len(s.Tracks) }
func (s *traceScene) rotation() trace.Rotation  { return s.Rotation }
func (s *traceScene) advance(tick int64)        { s.now = tick }
func (s *traceScene) covers(float64) bool       { return true }
func (s *traceScene) time(tick float64) float64 { return s.Start + (tick-1)/s.rate }

func (s *traceScene) changing() iter.Seq[int] {
	return slices.Values(s.played.to(s.Tracks, s.time(float64(min(s.now, s.last)))))
}

func (s *traceScene) present(entity int) state {
	track, t := &s.Tracks[entity], s.time(float64(min(s.now, s.last)))
	if !track.Alive(t) {
		return state{}
	}
	pose := track.At(t)
	pose.Yaw = math.Remainder(pose.Yaw, 2*math.Pi)
	return state{Pose: pose, alive: true, jumped: s.now <= s.last && track.Teleports(s.time(float64(s.now-1)), t)}
}

func (s *traceScene) at(entity int, tick float64) (trace.Pose, bool) {
	track, t := &s.Tracks[entity], s.time(tick)
	return track.At(t), track.Alive(t) && !track.Teleports(s.time(tick-1), s.time(tick+1))
}

func (s *traceScene) visible(_ int, tick float64) iter.Seq[int] {
	return func(yield func(int) bool) {
		t := s.time(tick)
		for _, i := range s.shown.to(s.Tracks, t) {
			if s.Tracks[i].Alive(t) && !yield(i) {
				return
			}
		}
	}
}
