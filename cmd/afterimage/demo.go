package main

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/afterimage/afterimage/internal/crowd"
	"github.com/afterimage/afterimage/internal/yardstick"
)

const demoWalkers, demoBots = 1000, 4

type demoCommand struct {
	Duration time.Duration `help:"Stop after this long, such as 5s. By default it runs until Ctrl-C."`
}

func (d *demoCommand) Validate() error {
	if d.Duration < 0 {
		return fmt.Errorf("--duration cannot be negative, as %v is", d.Duration)
	}
	return nil
}

func (d *demoCommand) Run(ctx context.Context, c console) error {
	ticks := math.MaxInt32
	if d.Duration > 0 {
		ticks = int(min(math.Ceil(d.Duration.Seconds()*crowd.DefaultRate), math.MaxInt32))
	}
	fmt.Fprintf(c.out, "%d walkers and %d bots, over encrypted UDP on loopback. Ctrl-C stops.\n\n", demoWalkers, demoBots)
	fmt.Fprintln(c.out, "  time  in view  kB/s per bot  B per entity-tick  error p99   delay  server tick  mismatches")
	var latest *yardstick.Result
	watch := func(p yardstick.Progress) {
		if p.Tick%crowd.DefaultRate == 0 && p.Tick <= p.Ticks {
			latest = p.SoFar()
			c.showLive(latest)
		}
	}
	result, err := yardstick.Bench(ctx, yardstick.BenchOptions{
		Options: yardstick.Options{
			Net: "perfect", Rate: crowd.DefaultRate, Seed: 1, Transport: "udp", Smoothing: "extrapolate", Watch: watch,
		},
		Scheme: "afterimage", Entities: demoWalkers, Clients: demoBots, Workers: 1, Ticks: ticks,
	})
	fmt.Fprintln(c.out)
	switch {
	case err == nil:
		return c.report(result, false)
	case ctx.Err() == nil:
		return err
	case latest != nil:
		return latest.Err()
	}
	return nil
}

// showLive prints the figures since the start.
func (c console) showLive(r *yardstick.Result) {
	fmt.Fprintf(c.out, "%4d s %8.0f %13.2f %18.2f %7.1f cm %4.0f ms %9.2f ms %11d\n",
		r.Ticks/crowd.DefaultRate, r.MeanVisible, r.PayloadBytesPerClientS/1000, r.BytesPerEntityTick,
		100*r.ErrorP99M, r.DelayMs, r.CPUMsPerTick, r.Mismatches)
}
