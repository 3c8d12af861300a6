package client

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/schema/registry"
)

// Config has the fields of the public ClientConfig, which documents them.
type Config struct {
	Delay            time.Duration
	Present          bool
	MaxExtrapolation time.Duration
	InputRate        int
	MaxReplay        int
	SnapDistance     float32
	MaxQueuedBytes   int
	MaxStateBytes    int64
	PlaybackWindow   time.Duration
	ExactSchema      bool
	Logger           *slog.Logger
}

func (c *Config) complete(tickRate int) error {
	c.Logger = cmp.Or(c.Logger, slog.Default())
	c.MaxReplay, c.SnapDistance = cmp.Or(c.MaxReplay, 128), cmp.Or(c.SnapDistance, 3)
	c.MaxExtrapolation = cmp.Or(c.MaxExtrapolation, 250*time.Millisecond)
	c.MaxQueuedBytes = cmp.Or(c.MaxQueuedBytes, message.DefaultQueuedBytes)
	c.MaxStateBytes = cmp.Or(c.MaxStateBytes, replica.DefaultMaxBytes)
	switch longest := ((replica.MaxKeptFrames - 2) * time.Second / time.Duration(tickRate)).Truncate(100 * time.Millisecond); {
	case c.PlaybackWindow < 0 || c.PlaybackWindow > longest:
		return fmt.Errorf("the PlaybackWindow is %v; at this tick rate, choose up to %v", c.PlaybackWindow, longest)
	case c.Delay < 0 || c.Delay > 0 && c.Present:
		return errors.New("give a positive Delay, or Present, or neither")
	case c.MaxExtrapolation < 0:
		return errors.New("the MaxExtrapolation is negative")
	case c.InputRate < 0 || c.MaxReplay < 0 || c.MaxQueuedBytes < 0 || c.MaxStateBytes < 0 || !registry.IsAmount(c.SnapDistance):
		return errors.New("the InputRate, MaxReplay, SnapDistance, MaxQueuedBytes or MaxStateBytes is negative")
	}
	return nil
}
