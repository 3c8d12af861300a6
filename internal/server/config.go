package server

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/registry"
	"github.com/afterimage/afterimage/internal/server/snapshot"
)

const defaultDatagram, minBudget = 1150, 100

// Config is the public ServerConfig, which documents the fields.
type Config struct {
	ViewRadius, Hysteresis                 float32
	IgnoreHeight                           bool
	SendRate, Budget                       int
	Tiers                                  []Tier
	Slowdowns                              []Slowdown
	Tolerance                              Tolerance
	RewindWindow, RewindSlack, ResumeGrace time.Duration
	MaxQueuedBytes, MaxDatagram, Workers   int
	Logger                                 *slog.Logger
	MinVersion                             int
	ExactSchema                            bool
	CheckClient                            func(version int, changes []schema.Change) error
}

// Tier has the fields of the public type.
type Tier struct {
	Beyond   float32
	Interval time.Duration
}

// Slowdown has the fields of the public type.
type Slowdown struct{ InView, InWorld, Factor int }

// Tolerance has the fields of the public type.
type Tolerance struct{ Distance, Degrees, GrowsEvery float32 }

func (t Tolerance) check() error {
	if !registry.IsAmount(t.Distance) || !registry.IsAmount(t.Degrees) || !registry.IsAmount(t.GrowsEvery) {
		return errors.New("a Tolerance must be finite and not negative")
	}
	return nil
}

func (t Tolerance) compile() snapshot.Tolerance {
	return snapshot.Tolerance{
		Distance: float64(t.Distance), Radians: float64(t.Degrees) * math.Pi / 180, GrowsEvery: float64(t.GrowsEvery),
	}
}

func checkBudget(budget int) error {
	if budget != 0 && budget < minBudget {
		return fmt.Errorf("a Budget of %d bytes a second is too small; give at least %d, or 0 for none",
			budget, minBudget)
	}
	return nil
}

// complete fills in the defaults and checks the result.
func (c *Config) complete(tickRate int) error {
	c.SendRate = cmp.Or(c.SendRate, tickRate)
	c.MaxDatagram = cmp.Or(c.MaxDatagram, defaultDatagram)
	c.Workers = cmp.Or(c.Workers, runtime.GOMAXPROCS(0))
	c.Hysteresis = max(cmp.Or(c.Hysteresis, 0.05), 0)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	c.RewindWindow, c.RewindSlack = cmp.Or(c.RewindWindow, time.Second), cmp.Or(c.RewindSlack, 100*time.Millisecond)
	c.ResumeGrace = cmp.Or(c.ResumeGrace, 15*time.Second)
	c.MaxQueuedBytes = cmp.Or(c.MaxQueuedBytes, message.DefaultQueuedBytes)
	switch {
	case c.RewindWindow < 0 || c.RewindWindow > time.Minute || c.RewindSlack < 0 || c.MaxQueuedBytes < 0:
		return errors.New("the RewindWindow must be up to a minute, and RewindSlack and MaxQueuedBytes not negative")
	case c.SendRate < 1 || c.SendRate > tickRate:
		return fmt.Errorf("the SendRate is %d; choose one from 1 to the tick rate, %d", c.SendRate, tickRate)
	case c.MaxDatagram < wire.MinDatagram || c.MaxDatagram > wire.MaxDatagram:
		return fmt.Errorf("MaxDatagram is %d; choose from %d to %d bytes", c.MaxDatagram, wire.MinDatagram, wire.MaxDatagram)
	case c.Workers < 1:
		return fmt.Errorf("the number of Workers is %d; choose 1 or more, or 0 for one a core", c.Workers)
	case !registry.IsAmount(c.ViewRadius):
		return fmt.Errorf("the ViewRadius is %v; give a distance, or 0 for no limit", c.ViewRadius)
	case !registry.IsAmount(c.Hysteresis) || c.Hysteresis >= 1:
		return fmt.Errorf("the Hysteresis is %v; it is a share of the radius, below 1", c.Hysteresis)
	case slices.ContainsFunc(c.Tiers, func(t Tier) bool { return !registry.IsAmount(t.Beyond) || t.Interval <= 0 }):
		return errors.New("each Tier needs a distance that is not negative and a positive Interval")
	case slices.ContainsFunc(c.Slowdowns, Slowdown.isInvalid):
		return errors.New("each Slowdown needs a positive threshold and a Factor from 1 to 1000")
	}
	return errors.Join(c.Tolerance.check(), checkBudget(c.Budget))
}

// checkTypes refuses, or warns of, settings that would silently show players more than was meant.
func (c *Config) checkTypes(types *registry.Types) error {
	if version := types.Described.Version; c.MinVersion > version {
		return fmt.Errorf("the MinVersion is %d, above the schema's own version of %d; set that with Schema.Version", c.MinVersion, version)
	}
	for _, t := range types.Entities {
		l := t.For(0).Layout
		isVector := func(m schema.Motion) bool { return m.Shape == schema.Linear && m.Dims > 1 }
		switch {
		case c.IgnoreHeight && l.Position >= 0 && l.Motions[l.Position].Dims == 2:
			return fmt.Errorf("%s has a 2D position, whose Y is no height; leave IgnoreHeight unset", t.Type.Name)
		case c.ViewRadius > 0 && l.Position < 0 && slices.ContainsFunc(l.Motions, isVector) &&
			!t.AlwaysVisible && !t.Private:
			c.Logger.Warn("afterimage: a type has a vector but no position tag, so it is seen from anywhere; "+
				"if that is meant, set AlwaysVisible", "type", t.Type.Name)
		}
	}
	return nil
}

func (c *Config) handshake(types *registry.Types, region bool) wire.Handshake {
	return wire.Handshake{
		Schema: &types.Described, SendRate: c.SendRate, MaxDatagram: c.MaxDatagram,
		ResumeSeconds: max(c.ResumeGrace, 0).Seconds(), Region: region,
	}
}

func (s Slowdown) isInvalid() bool {
	return max(s.InView, s.InWorld) <= 0 || s.Factor < 1 || s.Factor > 1000
}

func (c *Config) policy(cadence clock.Cadence) (p snapshot.Policy) {
	for _, t := range c.Tiers {
		p.Tiers = append(p.Tiers, snapshot.Tier{Beyond2: t.Beyond * t.Beyond, Interval: cadence.Frames(t.Interval)})
	}
	slices.SortStableFunc(p.Tiers, func(a, b snapshot.Tier) int { return cmp.Compare(b.Interval, a.Interval) })
	for _, s := range c.Slowdowns {
		slowdown := snapshot.Slowdown{InView: s.InView, InWorld: s.InWorld, Factor: int32(s.Factor)}
		p.Slowdowns = append(p.Slowdowns, slowdown)
	}
	return p
}

// history is long enough for a slow link to get deltas. Sparse updates build on older samples, so they need more.
func (c *Config) history() time.Duration {
	if c.Tolerance != (Tolerance{}) || c.Budget > 0 || len(c.Tiers) > 0 {
		return max(6*time.Second, 2*c.RewindWindow)
	}
	return max(3*time.Second, 2*c.RewindWindow)
}

// must and mustBeAmount guard setters against a mistake in the game's code, which no caller could handle.
func must(err error) {
	if err != nil {
		panic("afterimage: " + err.Error())
	}
}

func mustBeAmount(what string, v float32) {
	if !registry.IsAmount(v) {
		must(fmt.Errorf("the %s is %v; it must be finite and not negative", what, v))
	}
}
