package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/afterimage/afterimage/internal/tools/bench"
)

// A console is where a command writes: figures to out, all else to err.
type console struct{ out, err io.Writer }

type format struct {
	JSON bool `help:"Print JSON in place of a table."`
}

// measure runs a benchmark and prints its result. It fails if there are mismatches.
func (c console) measure(options *bench.Options, f format, run func() (*bench.Result, error)) error {
	showProgress := func(string) {}
	if file, ok := c.err.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		showProgress = func(text string) { fmt.Fprintf(c.err, "\r%-40s\r", text) }
	}
	next := time.Now().Add(time.Second) // a short run shows none
	options.Watch = func(tick, last int64) {
		if time.Now().Before(next) {
			return
		}
		next = time.Now().Add(time.Second / 5)
		if tick > last {
			showProgress("settling")
		} else {
			showProgress(fmt.Sprintf("tick %d of %d (%d%%)", tick, last, 100*tick/last))
		}
	}
	result, err := run()
	showProgress("")
	if err != nil {
		return err
	}
	c.note(result.Notes...)
	return errors.Join(c.print(result, f, "  "), result.Err())
}

// print writes figures as a table, or as JSON with an indent.
func (c console) print(figures fmt.Stringer, f format, indent string) error {
	if !f.JSON {
		_, err := fmt.Fprint(c.out, figures)
		return err
	}
	encoder := json.NewEncoder(c.out)
	encoder.SetIndent("", indent)
	return encoder.Encode(figures)
}

func (c console) note(notes ...string) {
	for _, note := range notes {
		fmt.Fprintln(c.err, "note:", note)
	}
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// withFile calls use with a new file, or with nil if there is no path.
func withFile(flag, path string, use func(io.Writer) error) error {
	if path == "" {
		return use(nil)
	}
	file, err := os.Create(path)
	if err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	return errors.Join(use(file), file.Close())
}
