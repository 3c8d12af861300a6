package main

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/afterimage/afterimage/internal/files/trace"
	"github.com/afterimage/afterimage/internal/tools/bench"
)

type replayCommand struct {
	File string `arg:"" help:"CSV, plain or gzipped, with a time and a position in each row, such as t,id,x,y,z."`
	Out  string `placeholder:"DRAWN.csv" help:"Write what the client drew, at 60 frames a second."`
	bench.Options
	format
	Layout trace.Layout `embed:"" group:"How to read the file"`
}

func (r *replayCommand) Validate() error {
	if sameFile(r.File, r.Out) {
		return errors.New("--out would overwrite the trace")
	}
	return cmp.Or(r.Layout.Check(), r.Check())
}

func (r *replayCommand) Run(ctx context.Context, c console) error {
	recording, err := trace.Open(r.File, r.Layout)
	if err != nil {
		return err
	}
	c.note(recording.Notes...)
	return withFile("--out", r.Out, func(drawn io.Writer) error {
		return c.measure(&r.Options, r.format, func() (*bench.Result, error) {
			return bench.Replay(ctx, recording, r.Options, drawn)
		})
	})
}
