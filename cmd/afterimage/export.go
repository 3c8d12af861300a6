package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/afterimage/afterimage/internal/files/recording"
	"github.com/afterimage/afterimage/internal/files/trace"
)

type exportCommand struct {
	File string   `arg:"" help:"A file that the record package wrote."`
	Out  string   `placeholder:"TRACE.csv" help:"Where to write. The default is standard output."`
	Type []string `placeholder:"NAME" help:"Entity types to export. The default is all that have a position."`
}

func (e *exportCommand) Validate() error {
	in, inErr := os.Stat(e.File)
	if out, err := os.Stat(e.Out); inErr == nil && err == nil && os.SameFile(in, out) {
		return errors.New("--out would overwrite the recording")
	}
	return nil
}

func (e *exportCommand) Run(ctx context.Context, c console) error {
	file, closer, err := recording.OpenPath(e.File)
	if err != nil {
		return err
	}
	defer closer.Close()
	export, err := file.NewExport(e.Type)
	if err != nil {
		return err
	}
	for _, gap := range file.Gaps {
		c.note([]string{fmt.Sprintf("frames are missing from %v to %v", file.Time(gap.First), file.Time(gap.Last))})
	}
	err = withFile("--out", e.Out, func(to io.Writer) error {
		if to == nil {
			to = c.out
		}
		return export.Write(ctx, trace.NewWriter(to, export.Rotation))
	})
	if err == nil && file.Damage != nil {
		return fmt.Errorf("only the first %v was exported: %w", file.Time(file.Last), file.Damage)
	}
	return err
}
