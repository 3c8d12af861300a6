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
	var tally soak.Tally
	played, failed := 0, 0
	for played < s.Seeds && ctx.Err() == nil {
		if err := c.play(s.Seed+uint64(played), &tally); err != nil {
			failed++
			fmt.Fprintln(c.out, err)
		}
		if played++; played%progressEvery == 0 && played < s.Seeds {
			fmt.Fprintf(c.err, "%d of %d seeds, %d failed\n", played, s.Seeds, failed)
		}
	}
	fmt.Fprintf(c.out, "%d of %d seeds passed: %v\n", played-failed, played, tally)
	if failed > 0 {
		return fmt.Errorf("%d of %d seeds failed", failed, played)
	}
	return ctx.Err()
}

// play names a seed that hangs, since that one never gets to report itself.
func (c console) play(seed uint64, tally *soak.Tally) error {
	const patience = 30 * time.Second
	watchdog := time.AfterFunc(patience, func() {
		fmt.Fprintf(c.err, "seed %d has run for %v\nreplay it with: afterimage soak --seed %[1]d\n", seed, patience)
	})
	defer watchdog.Stop()
	return soak.Run(seed, tally)
}
