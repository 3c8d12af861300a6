package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/afterimage/afterimage/internal/tools/soak"
)

type soakCommand struct {
	Seed  uint64 `default:"1" help:"The first seed."`
	Seeds int    `default:"1" help:"How many seeds to play, one after another."`
}

func (s *soakCommand) Validate() error {
	if s.Seeds < 1 {
		return errors.New("--seeds must be 1 or more")
	}
	return nil
}

func (s *soakCommand) Run(ctx context.Context, c console) error {
	const progressEvery = 1000
	var stats soak.Stats
	played, failed := 0, 0
	for played < s.Seeds && ctx.Err() == nil {
		if err := c.soakSeed(s.Seed+uint64(played), &stats); err != nil {
			failed++
			fmt.Fprintln(c.out, err)
		}
		played++
		if played%progressEvery == 0 && played < s.Seeds {
			fmt.Fprintf(c.err, "%d of %d seeds, %d failed\n", played, s.Seeds, failed)
		}
	}
	fmt.Fprintf(c.out, "%d of %d seeds passed: %v\n", played-failed, played, stats)
	if failed > 0 {
		return fmt.Errorf("%d of %d seeds failed", failed, played)
	}
	return ctx.Err()
}

// soakSeed names a seed that hangs, since soak.Run would never return to report it.
func (c console) soakSeed(seed uint64, stats *soak.Stats) error {
	const timeout = 30 * time.Second
	watchdog := time.AfterFunc(timeout, func() {
		fmt.Fprintf(c.err, "seed %d has run for %v\nreplay it with: afterimage soak --seed %[1]d\n", seed, timeout)
	})
	defer watchdog.Stop()
	return soak.Run(seed, stats)
}
