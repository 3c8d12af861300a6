package bench

import (
	"context"
	"io"
	"time"

	"github.com/afterimage/afterimage/internal/files/trace"
	"github.com/afterimage/afterimage/internal/tools/crowd"
	"github.com/afterimage/afterimage/internal/unwrap"
)

// Warmup is the standard BenchOptions.Warmup.
const Warmup = 5 * time.Second

// Bench replicates the crowd, and measures the server too.
func Bench(ctx context.Context, o BenchOptions) (*Result, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	warmup := int64(o.Warmup.Seconds() * float64(o.Rate))
	truth := newCrowdScene(&o, warmup+int64(o.Ticks))
	r := newRun(&o.Options, truth, plan{
		clients: o.Clients, workers: o.Workers, first: warmup + 1, last: truth.last,
		spread: 0.5, timed: true, profile: o.CPUProfile,
	})
	var err error
	if r.scheme, err = crowdScheme(r, truth, &o); err != nil {
		return nil, err
	}
	result, err := r.execute(ctx)
	if err != nil {
		return nil, err
	}
	if result.Scheme = o.Scheme; o.Random {
		result.Packing = &Packing{(scatteredMotionBits + discreteBits) / 8.0, scatteredMotionBits / 8.0}
	}
	return result, nil
}

func crowdScheme(r *run, truth *crowdScene, o *BenchOptions) (scheme, error) {
	if o.Scheme != "afterimage" {
		return newPlain(truth, o)
	}
	if o.Rich {
		return ourCrowd[soldier](r, truth, o)
	}
	return ourCrowd[walker](r, truth, o)
}

func ourCrowd[T model[T]](r *run, truth *crowdScene, o *BenchOptions) (scheme, error) {
	config := o.serverConfig()
	// With no hysteresis it sends the same set of entities as the schemes that it is compared with.
	config.ViewRadius, config.IgnoreHeight, config.Hysteresis, config.Workers = crowd.ViewRadius, true, -1, o.Workers
	if o.Tiers {
		config.Tiers = crowdTiers
	}
	s, err := newOurs[T](r, config)
	if err != nil {
		return nil, err
	}
	unwrap.Server(s.Server).Source().RoundRobin = o.RoundRobin
	var value T
	for sleeper := range truth.sleepers(o.Dormant) {
		s.Sleep(s.table.Spawn(value.of(sleeper)))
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
	r := newRun(&o, truth, plan{clients: 1, workers: 1, first: 1, last: truth.last})
	if r.scheme, err = traceScheme(r); err != nil {
		return nil, err
	}
	var out *trace.Writer
	if drawn != nil {
		out = trace.NewWriter(drawn, recording.Rotation)
		r.onFrame = frameWriter(out, truth)
	}
	result, err := r.execute(ctx)
	if err == nil && out != nil {
		err = out.Flush()
	}
	if err != nil {
		return nil, err
	}
	result.Scheme = "afterimage"
	return result, nil
}

func traceScheme(r *run) (scheme, error) {
	switch r.scene.rotation() {
	case trace.Yaw:
		return newOurs[upright](r, r.serverConfig())
	case trace.Quaternion:
		return newOurs[body](r, r.serverConfig())
	}
	return newOurs[point](r, r.serverConfig())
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
