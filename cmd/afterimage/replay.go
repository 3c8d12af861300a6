package main

import (
	"context"
	"errors"
	"io"

	"github.com/afterimage/afterimage/internal/files/trace"
	"github.com/afterimage/afterimage/internal/tools/bench"
)

type replayCommand struct {
	File string `arg:"" help:"CSV, plain or gzipped: t,id,x,y,z, then yaw or qx,qy,qz,qw if any. Seconds, metres, radians."`
	Out  string `placeholder:"DRAWN.csv" help:"Write what the client drew, at 60 frames a second."`
	bench.Options
	format
}

func (r *replayCommand) Validate() error {
	if sameFile(r.File, r.Out) {
		return errors.New("--out would overwrite the trace")
	}
	return r.Check()
}

func (r *replayCommand) Run(ctx context.Context, c console) error {
	recording, err := trace.Open(r.File)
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
