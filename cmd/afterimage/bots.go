package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/internal/tools/bots"
)

type botsCommand struct {
	target
	Bots     int           `short:"n" default:"100" help:"How many play at once."`
	Duration time.Duration `default:"30s" help:"How long the run lasts."`
	Ramp     time.Duration `placeholder:"TIME" help:"Spread the first joins over this. Default: a tenth of the run."`
	Churn    time.Duration `placeholder:"TIME" help:"Have each bot rejoin as a new player about this often."`
	Seed     uint64        `default:"1" help:"Seed of the inputs and the churn."`
	format
}

func (b *botsCommand) config() (bots.Config, error) {
	_, header, err := b.parse()
	config := bots.Config{
		Bots: b.Bots, Duration: b.Duration, Ramp: cmp.Or(b.Ramp, b.Duration/10), Stay: b.Churn, Seed: b.Seed,
		Open: bots.Dialing(connect.Dialer{Header: header}, b.URL),
	}
	return config, cmp.Or(err, config.Check())
}

func (b *botsCommand) Validate() error {
	if b.URL == "" {
		return errors.New("give the URL of your server")
	}
	_, err := b.config()
	return err
}

func (b *botsCommand) Run(ctx context.Context, c console) error {
	config, err := b.config()
	if err != nil {
		return err
	}
	fmt.Fprintf(c.err, "Playing for %v. Ctrl-C stops early, and reports.\n", b.Duration)
	report, err := bots.Run(ctx, config)
	if err != nil {
		return err
	}
	return errors.Join(c.print(report, b.format, ""), report.Err())
}
