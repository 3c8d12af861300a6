package main

import (
	"context"
	"fmt"
	"time"

	"github.com/afterimage/afterimage/internal/demo"
)

type demoCommand struct {
	Duration time.Duration `help:"Stop after this long, such as 5s. By default it runs until Ctrl-C."`
	Walkers  int           `default:"2000" help:"Size of the crowd."`
	Port     uint16        `help:"Port of the page, on loopback. By default any that is free."`
}

func (d *demoCommand) Validate() error {
	switch {
	case d.Duration < 0:
		return fmt.Errorf("--duration cannot be negative, as %v is", d.Duration)
	case d.Walkers < 1 || d.Walkers > demo.MaxWalkers:
		return fmt.Errorf("--walkers must be from 1 to %d, not %d", demo.MaxWalkers, d.Walkers)
	}
	return nil
}

func (d *demoCommand) Run(ctx context.Context, c console) error {
	return demo.Run(ctx, demo.Config{
		Walkers: d.Walkers, Port: int(d.Port), Duration: d.Duration,
		Ready: func(url string) {
			fmt.Fprintf(c.out, "Play at %s\n\n", url)
			fmt.Fprintf(c.out, "%d walkers, and %d bots over encrypted UDP. Ctrl-C stops.\n\n", d.Walkers, demo.Bots)
			fmt.Fprintln(c.out, "  time  people  in view  kB/s per bot  20-byte scheme  server tick  missed ticks")
		},
		Report: func(f demo.Figures) {
			fmt.Fprintf(c.out, "%4d s %7d %8d %13.2f %15.2f %9.2f ms %13d\n",
				f.Seconds, f.People, f.InView, float64(f.Ours)/1000, float64(f.Plain)/1000, f.TickMillis, f.MissedTicks)
		},
	})
}
