package main

import (
	"context"
	"io"

	"github.com/afterimage/afterimage/internal/tools/bench"
)

type benchCommand struct {
	bench.CrowdOptions
	CPUProfile string `name:"cpuprofile" placeholder:"FILE" help:"Profile the measured ticks; the server's are tagged part=server."`
	format
}

func (b *benchCommand) Validate() error { return b.Check() }

func (b *benchCommand) Run(ctx context.Context, c console) error {
	return withFile("--cpuprofile", b.CPUProfile, func(profile io.Writer) error {
		b.Warmup, b.Profile = bench.Warmup, profile
		return c.measure(&b.Options, b.format, func() (*bench.Result, error) { return bench.Crowd(ctx, b.CrowdOptions) })
	})
}
