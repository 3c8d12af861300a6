package afterimage

import (
	"log/slog"
	"time"

	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/server"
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

	// MinVersion refuses clients with a lower [Schema.Version].
	MinVersion int
	// ExactSchema refuses clients whose schema differs at all. By default they join if each difference can be bridged.
	ExactSchema bool
	// CheckClient, if set, hears of each client that has passed those checks, and refuses it by returning an error.
	// It is called on any goroutine.
	CheckClient func(version int, differences []Difference) error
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

func (c *ServerConfig) core() server.Config {
	config := server.Config{
		ViewRadius: c.ViewRadius, IgnoreHeight: c.IgnoreHeight, Hysteresis: c.Hysteresis,
		SendRate: c.SendRate, Tolerance: server.Tolerance(c.Tolerance), Budget: c.Budget,
		RewindWindow: c.RewindWindow, RewindSlack: c.RewindSlack, ResumeGrace: c.ResumeGrace,
		MaxQueuedBytes: c.MaxQueuedBytes, MaxDatagram: c.MaxDatagram, Workers: c.Workers, Logger: c.Logger,
		MinVersion: c.MinVersion, ExactSchema: c.ExactSchema,
	}
	if check := c.CheckClient; check != nil {
		config.CheckClient = func(version int, changes []schema.Change) error { return check(version, differences(changes)) }
	}
	for _, t := range c.Tiers {
		config.Tiers = append(config.Tiers, server.Tier(t))
	}
	for _, s := range c.Slowdowns {
		config.Slowdowns = append(config.Slowdowns, server.Slowdown(s))
	}
	return config
}
