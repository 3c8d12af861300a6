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

type commonFlags struct {
	Net       string  `default:"clean" placeholder:"NAME" help:"Network: perfect, clean (default), average, bad or awful; for bench, also mixed."`
	Rate      int     `default:"20" help:"Ticks a second, from 1 to 128."`
	Tolerance float64 `placeholder:"METRES" help:"Error accepted on screen. It allows rotations 50° a metre."`
	Budget    int     `placeholder:"BYTES_PER_SECOND" help:"Most payload for one client."`
	Seed      uint64  `default:"1" help:"Seed of all that is random."`
	Transport string  `default:"sim" help:"sim for virtual time, or udp for real sockets on loopback."`
	Smoothing string  `default:"extrapolate" help:"How clients draw between updates: extrapolate, interpolate or snap."`
	Present   bool    `help:"Draw at the server's present, with no delay."`
	JSON      bool    `help:"Print JSON in place of a table."`
}

func (f *commonFlags) options() bench.Options {
	return bench.Options{
		Net: f.Net, Rate: f.Rate, Tolerance: f.Tolerance, Budget: f.Budget, Seed: f.Seed,
		Transport: f.Transport, Smoothing: f.Smoothing, Present: f.Present,
	}
}

// report prints a result, and fails if it has mismatches.
func (c console) report(result *bench.Result, asJSON bool) (err error) {
	c.note(result.Notes)
	if asJSON {
		encoder := json.NewEncoder(c.out)
		encoder.SetIndent("", "  ")
		err = encoder.Encode(result)
	} else {
		err = result.WriteTable(c.out)
	}
	return errors.Join(err, result.Err())
}

func (c console) note(notes []string) {
	for _, note := range notes {
		fmt.Fprintln(c.err, "note:", note)
	}
}

// progress returns a watcher that keeps one line up to date, on a terminal and in a long run, and its eraser.
func (c console) progress() (watch func(bench.Progress), erase func()) {
	if file, ok := c.err.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return nil, func() {}
	}
	next := time.Now().Add(time.Second)
	show := func(text string) { fmt.Fprintf(c.err, "\r%-40s\r", text) }
	watch = func(p bench.Progress) {
		if time.Now().Before(next) {
			return
		}
		if next = time.Now().Add(time.Second / 5); p.Tick > p.Ticks {
			show("settling")
		} else {
			show(fmt.Sprintf("tick %d of %d (%d%%)", p.Tick, p.Ticks, 100*p.Tick/p.Ticks))
		}
	}
	return watch, func() { show("") }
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
