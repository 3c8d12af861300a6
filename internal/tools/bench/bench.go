// Package bench measures replication: bytes, error, delay and the server's cost, on a crowd or a recorded trace.
//
// A scene is the true motion, a scheme replicates it, and a run carries the packets between them and scores each frame.
// Only the server's own work is timed. In virtual time, all else that is reported follows from the options alone.
// Start at Crowd and Replay, and then read run.go. docs/benchmarks.md defines the figures.
package bench

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/files/trace"
	"github.com/afterimage/afterimage/internal/tools/crowd"
	"github.com/afterimage/afterimage/internal/unwrap"
)

// Warmup is the standard CrowdOptions.Warmup.
const Warmup = 5 * time.Second

// Crowd replicates the crowd, and measures the server too.
func Crowd(ctx context.Context, o CrowdOptions) (*Result, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	warmup := int64(o.Warmup.Seconds() * float64(o.Rate))
	truth := newCrowdScene(&o, warmup+int64(o.Ticks))
	r := newRun(&o.Options, truth, plan{
		schemeName: o.Scheme, clientCount: o.Clients, workers: o.Workers, first: warmup + 1, last: truth.last,
		spread: 0.5, timed: true, profile: o.Profile,
	})
	var err error
	switch {
	case o.Scheme != "afterimage":
		r.scheme, err = newPlainScheme(truth, &o)
	case o.Rich:
		r.scheme, err = newCrowdScheme[soldier](r, truth, &o)
	default:
		r.scheme, err = newCrowdScheme[walker](r, truth, &o)
	}
	if err != nil {
		return nil, err
	}
	result, err := r.execute(ctx)
	if err == nil && o.Random {
		result.Packing = &Packing{(scatteredMotionBits + discreteBits) / 8.0, scatteredMotionBits / 8.0}
	}
	return result, err
}

func newCrowdScheme[T model[T]](r *run, truth *crowdScene, o *CrowdOptions) (scheme, error) {
	// With no hysteresis it sends the same set of entities as the schemes that it is compared with.
	config := afterimage.ServerConfig{ViewRadius: crowd.ViewRadius, IgnoreHeight: true, Hysteresis: -1}
	if o.Tiers {
		config.Tiers = crowdTiers
	}
	s, err := newAfterimageScheme[T](r, config)
	if err != nil {
		return nil, err
	}
	if o.Versions {
		s.versions = append(s.versions, olderVersion[T](r.Rate), newerVersion[T](r.Rate))
	}
	unwrap.Server(s.Server).Source().RoundRobin = o.RoundRobin
	unwrap.Server(s.Server).Overload().Pin(o.Shed) // at level 0 too, so that figures over UDP are of all the work
	var value T
	for i := range o.Dormant {
		s.Sleep(s.table.Spawn(value.of(truth.dormant(i, o.Dormant))))
	}
	return s, nil
}

// Replay replicates a trace to one client. If drawn is not nil, it gets the client's frames as a trace.
func Replay(ctx context.Context, recording *trace.Trace, o Options, drawn io.Writer) (*Result, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	truth, err := newTraceScene(recording, o.Rate)
	if err != nil {
		return nil, err
	}
	r := newRun(&o, truth, plan{schemeName: "afterimage", clientCount: 1, workers: 1, first: 1, last: truth.last, readAs: &recording.Reading})
	switch recording.Rotation {
	case trace.Yaw:
		r.scheme, err = newAfterimageScheme[upright](r, afterimage.ServerConfig{})
	case trace.Quaternion:
		r.scheme, err = newAfterimageScheme[body](r, afterimage.ServerConfig{})
	default:
		r.scheme, err = newAfterimageScheme[point](r, afterimage.ServerConfig{})
	}
	if err != nil {
		return nil, err
	}
	if drawn == nil {
		return r.execute(ctx)
	}
	out := trace.NewWriter(drawn, recording.Rotation)
	r.onFrame = frameWriter(out, truth)
	result, err := r.execute(ctx)
	return result, cmp.Or(err, out.Flush())
}

func frameWriter(out *trace.Writer, truth *traceScene) func(viewer) error {
	written := 0.0
	return func(v viewer) error {
		// A trace has one row for each time, so a frame in which the clock stood still is left out.
		if v.RenderTime() == written {
			return nil
		}
		written = v.RenderTime()
		for entity, pose := range v.drawn() {
			if err := out.Write(truth.time(written), truth.Tracks[entity].ID, pose); err != nil {
				return err
			}
		}
		return nil
	}
}
