package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/afterimage/afterimage/internal/files/recording"
	"github.com/afterimage/afterimage/internal/files/trace"
)

type exportCommand struct {
	File string   `arg:"" help:"A file that the record package wrote."`
	Out  string   `placeholder:"TRACE.csv" help:"Where to write. The default is standard output."`
	Type []string `placeholder:"NAME" help:"Entity types to export. The default is all that have a position."`
}

func (e *exportCommand) Validate() error {
	if sameFile(e.File, e.Out) {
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
		c.note(fmt.Sprintf("frames are missing from %v to %v", file.Time(gap.First), file.Time(gap.Last)))
	}
	err = withFile("--out", e.Out, func(to io.Writer) error {
		return export.Write(ctx, trace.NewWriter(cmp.Or(to, c.out), export.Rotation))
	})
	if err == nil && file.Damage != nil {
		return fmt.Errorf("only the first %v was exported: %w", file.Time(file.Last), file.Damage)
	}
	return err
}
