package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/afterimage/afterimage/internal/soak"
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
		if err := soak.Run(s.Seed+uint64(played), &tally); err != nil {
			failed++
			fmt.Fprintln(c.out, err)
		}
		if played++; played%progressEvery == 0 && played < s.Seeds {
			fmt.Fprintf(c.err, "%d of %d seeds, %d failed\n", played, s.Seeds, failed)
		}
	}
	fmt.Fprintf(c.out, "%d of %d seeds passed: %d ticks, %d packets, %d samples, %d spawns, %d messages, %d presses, %d resumes\n",
		played-failed, played, tally.Ticks, tally.Packets, tally.Samples, tally.Spawns, tally.Messages, tally.Presses, tally.Resumes)
	if failed > 0 {
		return fmt.Errorf("%d of %d seeds failed", failed, played)
	}
	return ctx.Err()
}
