// Package demo is the game that `afterimage demo` serves: a crowd, a few bots, and a page from which to join them.
// The page's source is in web/demo.
package demo

import (
	"fmt"
	"time"
)

const (
	// Bots is how many clients the demo runs itself.
	Bots = 4
	// MaxWalkers keeps within the 20-byte scheme's ids.
	MaxWalkers = 50_000
	// MaxServers is how many the page has colours for. The schema's tags allow as many.
	MaxServers = 8
)

// Config describes one run.
type Config struct {
	Walkers int
	// Port is on loopback, since the inspector is mounted. Zero picks a free one.
	Port int
	// Duration counts from Ready. Zero is no limit.
	Duration time.Duration
	// Ready is called once with the page's URL, and Report every second.
	Ready  func(url string)
	Report func(Figures)
}

func (c *Config) addr() string { return fmt.Sprint("127.0.0.1:", c.Port) }
