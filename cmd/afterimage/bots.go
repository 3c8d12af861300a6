package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/internal/swarm"
)

type botsCommand struct {
	URL      string        `arg:"" help:"A server of your own, such as http://localhost:7777."`
	Bots     int           `short:"n" default:"100" help:"How many play at once."`
	Duration time.Duration `default:"30s" help:"How long the run lasts."`
	Ramp     time.Duration `placeholder:"TIME" help:"Spread the first joins over this. Default: a tenth of the run."`
	Churn    time.Duration `placeholder:"TIME" help:"Have each bot rejoin as a new player about this often."`
	Header   []string      `sep:"none" placeholder:"'NAME: VALUE'" help:"A header for joining, such as credentials."`
	Seed     uint64        `default:"1" help:"Seed of the inputs and the churn."`
	JSON     bool          `help:"Print JSON in place of a table."`
}

func (b *botsCommand) config() (swarm.Config, error) {
	dialer := connect.Dialer{Header: http.Header{}}
	config := swarm.Config{
		Bots: b.Bots, Duration: b.Duration, Ramp: cmp.Or(b.Ramp, b.Duration/10), Stay: b.Churn, Seed: b.Seed,
		Open: swarm.Dialing(dialer, b.URL),
	}
	if u, err := url.Parse(b.URL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return config, fmt.Errorf("%q is not a server's URL, such as http://localhost:7777", b.URL)
	}
	for _, line := range b.Header {
		name, value, ok := strings.Cut(line, ":")
		if !ok || name == "" {
			return config, errors.New("--header needs a name, a colon and a value")
		}
		dialer.Header.Add(name, strings.TrimSpace(value))
	}
	return config, config.Check()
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
	report, err := swarm.Run(ctx, config)
	if err != nil {
		return err
	}
	if b.JSON {
		err = json.NewEncoder(c.out).Encode(report)
	} else {
		_, err = fmt.Fprint(c.out, report)
	}
	return errors.Join(err, report.Err())
}
