package main

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/afterimage/afterimage/internal/files/trace"
	"github.com/afterimage/afterimage/internal/tools/bench"
)

type replayCommand struct {
	File string `arg:"" help:"CSV, plain or gzipped: t,id,x,y,z, then yaw or qx,qy,qz,qw if any. Seconds, metres, radians."`
	Out  string `placeholder:"DRAWN.csv" help:"Write what the client drew, at 60 frames a second."`
	commonFlags
}

func (r *replayCommand) Validate() error {
	in, inErr := os.Stat(r.File)
	out, outErr := os.Stat(r.Out)
	if inErr == nil && outErr == nil && os.SameFile(in, out) {
		return errors.New("--out would overwrite the trace")
	}
	options := r.options()
	return options.Check()
}

func (r *replayCommand) Run(ctx context.Context, c console) error {
	recording, err := trace.Open(r.File)
	if err != nil {
		return err
	}
	c.note(recording.Notes)
	return withFile("--out", r.Out, func(drawn io.Writer) error {
		options := r.options()
		watch, erase := c.progress()
		options.Watch = watch
		result, err := bench.Replay(ctx, recording, options, drawn)
		if erase(); err != nil {
			return err
		}
		return c.report(result, r.JSON)
	})
}
