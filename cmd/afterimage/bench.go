package main

import (
	"context"
	"io"

	"github.com/afterimage/afterimage/internal/tools/bench"
)

type benchCommand struct {
	Entities   int    `default:"1000" help:"Walkers, one to 100 m²."`
	Clients    int    `default:"100" help:"Clients. Each follows a walker and sees 100 m."`
	Ticks      int    `default:"200" help:"Ticks to measure, after 5 s of warm-up."`
	Workers    int    `default:"1" help:"Goroutines that build packets."`
	Scheme     string `default:"afterimage" help:"afterimage, or the hand-written plain20 or plain20-grid."`
	RoundRobin bool   `help:"When the budget is short, send by waiting time alone."`
	Dormant    int    `placeholder:"N" help:"Add sleeping entities outside every view."`
	Huddle     bool   `help:"Put all walkers so close that everyone sees everyone."`
	Random     bool   `help:"Draw fresh random positions each tick, all in view."`
	Tiers      bool   `help:"Send at 10 Hz beyond 33 m, and at 5 Hz beyond 67 m."`
	Rich       bool   `help:"Give walkers a quaternion, a name, a reference and an owner's field."`
	CPUProfile string `name:"cpuprofile" placeholder:"FILE" help:"Profile the measured ticks; the server's are tagged part=server."`
	commonFlags
}

func (b *benchCommand) benchOptions() bench.BenchOptions {
	return bench.BenchOptions{
		Options: b.options(), Scheme: b.Scheme, Entities: b.Entities, Clients: b.Clients, Workers: b.Workers,
		Warmup: bench.Warmup, Ticks: b.Ticks,
		RoundRobin: b.RoundRobin, Dormant: b.Dormant, Huddle: b.Huddle, Random: b.Random, Tiers: b.Tiers, Rich: b.Rich,
	}
}

func (b *benchCommand) Validate() error {
	options := b.benchOptions()
	return options.Check()
}

func (b *benchCommand) Run(ctx context.Context, c console) error {
	return withFile("--cpuprofile", b.CPUProfile, func(profile io.Writer) error {
		options := b.benchOptions()
		watch, erase := c.progress()
		options.Watch, options.CPUProfile = watch, profile
		result, err := bench.Bench(ctx, options)
		if erase(); err != nil {
			return err
		}
		return c.report(result, b.JSON)
	})
}
