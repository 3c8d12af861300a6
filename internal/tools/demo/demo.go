// Package demo is the game that `afterimage demo` serves: a crowd, a few bots, and a page from which to join them.
//
// The same rules run on one server, or in each region of a world that several processes share, so all that must
// outlast a crossing or a crash is kept in entities. Start at Run, and at game.step. The page's source is in web/demo.
package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

const (
	botCount = 4
	// maxWalkers keeps within the 20-byte scheme's ids.
	maxWalkers = 50_000
	// maxServers is how many the page has colours for. The schema's tags allow as many.
	maxServers = 8
	// usualPort lets a tab that is left open find the next run.
	usualPort = 7770
)

// Config describes one run. Its tags make it the flags of the command. It serves on loopback alone, since the
// inspector is mounted.
type Config struct {
	Duration time.Duration `help:"Stop after this long, such as 5s. By default it runs until Ctrl-C."`
	Walkers  int           `default:"2000" help:"Size of the crowd."`
	Port     uint16        `help:"Port of the page, on loopback. By default 7770, or any other if that is taken."`
	Servers  int           `default:"1" help:"Share one seamless world among this many processes, up to 8."`
	NATS     string        `placeholder:"URL" help:"NATS with JetStream, for --servers. By default it is embedded."`
}

// Validate reports the first flag that makes no sense.
func (c *Config) Validate() error {
	switch {
	case c.Duration < 0:
		return fmt.Errorf("--duration cannot be negative, as %v is", c.Duration)
	case c.Walkers < 1 || c.Walkers > maxWalkers:
		return fmt.Errorf("--walkers must be from 1 to %d, not %d", maxWalkers, c.Walkers)
	case c.Servers < 1 || c.Servers > maxServers:
		return fmt.Errorf("--servers must be from 1 to %d, not %d", maxServers, c.Servers)
	case c.NATS != "" && c.Servers == 1:
		return errors.New("a lone server needs no --nats; add --servers 3")
	}
	return nil
}

// Run serves the demo until its duration is over or ctx ends. It prints the page's URL, and then figures every second.
// For several servers it starts this program again with the arguments "demo --member", which must call RunMember.
func Run(ctx context.Context, config Config, out io.Writer) error {
	if config.Servers > 1 {
		return runWorld(ctx, config, out)
	}
	return runSingle(ctx, config, out)
}

// listen opens the port that was asked for, or else the usual one, or else any.
func listen[T any](c *Config, open func(addr string) (T, error)) (T, error) {
	opened, err := open(fmt.Sprint("127.0.0.1:", cmp.Or(c.Port, usualPort)))
	if err != nil && c.Port == 0 {
		return open("127.0.0.1:0")
	}
	return opened, err
}

func (c *Config) printIntro(out io.Writer, url string) {
	fmt.Fprintf(out, "Play at %s\n\n", url)
	fmt.Fprintf(out, "%d walkers, and %d bots over encrypted UDP. Ctrl-C stops.\n\n", c.Walkers, botCount)
}
