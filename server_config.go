package afterimage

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
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/server/snapshot"
	"github.com/afterimage/afterimage/internal/server/world"
)

const (
	minDatagram        = 512
	defaultDatagram    = 1150
	maxDatagram        = 1200
	defaultQueuedBytes = 16 << 20
	minBudget          = 100
)

// ServerConfig tunes a server. The zero value sends every change of every entity to everyone.
type ServerConfig struct {
	// ViewRadius is how far a peer sees from its viewpoints. Nothing beyond it is sent. It defaults to no limit.
	ViewRadius float32
	// IgnoreHeight leaves height (Y) out of distances. It is for 3D games.
	IgnoreHeight bool
	// Hysteresis stops flicker at the edge of the view: an entity that has just left must come back in by this share
	// of the radius, or stay in for two seconds. It defaults to 0.05; a negative value turns it off.
	Hysteresis float32

	// SendRate is how often state is sent, per second. It defaults to the tick rate, which it need not divide.
	SendRate int
	// Tiers slow the updates of distant entities.
	Tiers []Tier
	// Slowdowns slow all updates in a crowd. Of those that apply, the largest factor counts.
	Slowdowns []Slowdown
	// Tolerance is the error accepted on screen. It defaults to none.
	Tolerance Tolerance
	// Budget is the most payload that one peer is sent, in bytes a second. It defaults to what the link carries.
	Budget int

	// RewindWindow is how far back lag compensation can look. It defaults to 1 s.
	RewindWindow time.Duration
	// RewindSlack is how much older than its measured delay explains a client's view time may be.
	// It defaults to 100 ms.
	RewindSlack time.Duration
	// ResumeGrace is how long a peer whose connection has failed stays in the game, so that it can resume.
	// It defaults to 15 s; a negative value turns resuming off.
	ResumeGrace time.Duration
	// MaxQueuedBytes bounds the messages that wait to go to one peer, and those from it. It defaults to 16 MiB.
	MaxQueuedBytes int

	// MaxDatagram is the largest payload, from 512 to 1,200 bytes. It defaults to 1,150, which fits every transport.
	MaxDatagram int
	// Workers is how many goroutines build packets. It defaults to GOMAXPROCS, and never changes what is sent.
	Workers int
	// Logger defaults to slog.Default.
	Logger *slog.Logger
}

// A Tier limits how often entities beyond a distance are updated.
type Tier struct {
	Beyond   float32
	Interval time.Duration
}

// A Slowdown multiplies every update interval while a peer has more entities in view than InView, or the world has
// more than InWorld. A zero threshold is not used. InWorld lets a client tell how full the world is.
type Slowdown struct {
	InView, InWorld int
	Factor          int
}

// A Tolerance is how wrong a client's picture of an entity may be before an update is sent. It covers positions,
// angles and rotations. Every other field, and every entity at rest, stays exact.
type Tolerance struct {
	Distance float32 // in the game's units
	Degrees  float32
	// GrowsEvery, if set, adds the tolerance once more for each such distance from the viewpoint.
	GrowsEvery float32
}

func (t Tolerance) check() error {
	if !isAmount(t.Distance) || !isAmount(t.Degrees) || !isAmount(t.GrowsEvery) {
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
func (c *ServerConfig) complete(tickRate int) error {
	c.SendRate = cmp.Or(c.SendRate, tickRate)
	c.MaxDatagram = cmp.Or(c.MaxDatagram, defaultDatagram)
	c.Workers = cmp.Or(c.Workers, runtime.GOMAXPROCS(0))
	c.Hysteresis = max(cmp.Or(c.Hysteresis, 0.05), 0)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	c.RewindWindow, c.RewindSlack = cmp.Or(c.RewindWindow, time.Second), cmp.Or(c.RewindSlack, 100*time.Millisecond)
	c.ResumeGrace = cmp.Or(c.ResumeGrace, 15*time.Second)
	c.MaxQueuedBytes = cmp.Or(c.MaxQueuedBytes, defaultQueuedBytes)
	switch {
	case c.RewindWindow < 0 || c.RewindWindow > time.Minute || c.RewindSlack < 0 || c.MaxQueuedBytes < 0:
		return errors.New("the RewindWindow must be up to a minute, and RewindSlack and MaxQueuedBytes not negative")
	case c.SendRate < 1 || c.SendRate > tickRate:
		return fmt.Errorf("the SendRate is %d; choose one from 1 to the tick rate, %d", c.SendRate, tickRate)
	case c.MaxDatagram < minDatagram || c.MaxDatagram > maxDatagram:
		return fmt.Errorf("MaxDatagram is %d; choose from %d to %d bytes", c.MaxDatagram, minDatagram, maxDatagram)
	case c.Workers < 1:
		return fmt.Errorf("the number of Workers is %d; choose 1 or more, or 0 for one a core", c.Workers)
	case !isAmount(c.ViewRadius):
		return fmt.Errorf("the ViewRadius is %v; give a distance, or 0 for no limit", c.ViewRadius)
	case !isAmount(c.Hysteresis) || c.Hysteresis >= 1:
		return fmt.Errorf("the Hysteresis is %v; it is a share of the radius, below 1", c.Hysteresis)
	case slices.ContainsFunc(c.Tiers, func(t Tier) bool { return !isAmount(t.Beyond) || t.Interval <= 0 }):
		return errors.New("each Tier needs a distance that is not negative and a positive Interval")
	case slices.ContainsFunc(c.Slowdowns, Slowdown.isInvalid):
		return errors.New("each Slowdown needs a positive threshold and a Factor from 1 to 1000")
	}
	return errors.Join(c.Tolerance.check(), checkBudget(c.Budget))
}

// suit refuses, or warns of, settings that would silently show players more than was meant.
func (c *ServerConfig) suit(s *Schema) error {
	for _, t := range s.entities {
		l := t.binding.For(0).Layout
		isVector := func(m schema.Motion) bool { return m.Shape == schema.Linear && m.Dims > 1 }
		switch {
		case c.IgnoreHeight && l.Position >= 0 && l.Motions[l.Position].Dims == 2:
			return fmt.Errorf("%v has a 2D position, whose Y is no height; leave IgnoreHeight unset", t.goType)
		case c.ViewRadius > 0 && l.Position < 0 && slices.ContainsFunc(l.Motions, isVector) &&
			!t.config.AlwaysVisible && !t.config.Private:
			c.Logger.Warn("afterimage: a type has a vector but no position tag, so it is seen from anywhere; "+
				"if that is meant, set AlwaysVisible", "type", t.binding.Type.Name)
		}
	}
	return nil
}

func (c *ServerConfig) welcome(s *Schema, region bool) ([]byte, error) {
	return wire.Handshake{
		Schema: &s.described, SendRate: c.SendRate, MaxDatagram: c.MaxDatagram,
		ResumeSeconds: max(c.ResumeGrace, 0).Seconds(), Region: region,
	}.Marshal()
}

func (s Slowdown) isInvalid() bool {
	return max(s.InView, s.InWorld) <= 0 || s.Factor < 1 || s.Factor > 1000
}

func (c *ServerConfig) policy(cadence clock.Cadence) (p snapshot.Policy) {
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
func (c *ServerConfig) history() time.Duration {
	if c.Tolerance != (Tolerance{}) || c.Budget > 0 || len(c.Tiers) > 0 {
		return max(6*time.Second, 2*c.RewindWindow)
	}
	return max(3*time.Second, 2*c.RewindWindow)
}

func (c *EntityConfig) settings(cadence clock.Cadence) world.Settings {
	s := world.Settings{
		Radius: c.ViewRadius, Priority: cmp.Or(c.Priority, 1), Interval: cadence.Frames(c.Interval),
		Private: c.Private, AlwaysVisible: c.AlwaysVisible,
	}
	if c.Heartbeat > 0 {
		s.Heartbeat = cadence.Frames(c.Heartbeat)
	}
	return s
}
