// Package bench measures replication: bytes, error, delay and the server's cost, on a crowd or a recorded trace.
//
// A scene is the true motion, a scheme replicates it, and a run carries the packets between them and keeps the score.
// docs/benchmarks.md defines the figures.
package bench

import (
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/transport/netsim"
)

const (
	frameRate       = 60
	degreesPerMetre = 50   // of tolerance
	maxDatagram     = 1150 // the server's default
	maxEntities     = 2_000_000
	maxClients      = 1 << 16
)

// Options are what every run takes. Errors name them by their flags.
type Options struct {
	Net       string  // a netsim profile, or on the crowd "mixed"
	Rate      int     // ticks a second
	Tolerance float64 // metres
	Budget    int     // bytes a second
	Seed      uint64
	Transport string // sim or udp
	Smoothing string // extrapolate, interpolate or snap
	Present   bool

	// Watch, if set, is called after every tick.
	Watch func(Progress)
}

// Progress tells how far a run has come. Tick passes Ticks while the clients settle.
type Progress struct{ Tick, Ticks int64 }

// BenchOptions describe a run on the crowd.
type BenchOptions struct {
	Options
	Scheme            string // afterimage, plain20 or plain20-grid
	Entities, Clients int
	Workers           int
	Warmup            time.Duration
	Ticks             int // after the warm-up

	RoundRobin     bool
	Dormant        int
	Huddle, Random bool
	Tiers, Rich    bool
	// CPUProfile, if set, gets a profile of the measured ticks.
	CPUProfile io.Writer
}

var smoothings = map[string]afterimage.Smoothing{
	"extrapolate": afterimage.Extrapolate, "interpolate": afterimage.Interpolate, "snap": afterimage.Snap,
}

const mixed = "mixed"

// mixedNets repeats over the clients. It is as long as there are viewers, so that they have the same mix as the rest.
var mixedNets = [viewers]string{
	"clean", "average", "clean", "average", "clean", "bad", "clean", "average", "clean", "clean",
}

var crowdTiers = []afterimage.Tier{
	{Beyond: 33, Interval: 100 * time.Millisecond}, {Beyond: 67, Interval: 200 * time.Millisecond},
}

func (o *Options) network(client int) (netsim.Profile, error) {
	if o.Net == mixed {
		return netsim.Named(mixedNets[client%len(mixedNets)])
	}
	return netsim.Named(o.Net)
}

// Check reports the first option that makes no sense for a replay.
func (o *Options) Check() error {
	if o.Net == mixed {
		return errors.New("--net mixed needs many clients, and replay has one: choose clean, average or bad")
	}
	return o.checkCommon()
}

func (o *Options) checkCommon() error {
	if _, err := o.network(0); err != nil {
		return fmt.Errorf("--net: %w; bench also takes mixed", err)
	}
	_, smooths := smoothings[o.Smoothing]
	switch {
	case o.Rate < 1 || o.Rate > 128:
		return fmt.Errorf("--rate must be from 1 to 128 ticks a second, not %d", o.Rate)
	case !(o.Tolerance >= 0 && o.Tolerance < math.MaxFloat32/degreesPerMetre):
		return fmt.Errorf("--tolerance must be a distance in metres, 0 or more, not %v", o.Tolerance)
	case o.Budget < 0:
		return fmt.Errorf("--budget must be in bytes a second, or 0 for none, not %d", o.Budget)
	case o.Transport != "sim" && o.Transport != "udp":
		return fmt.Errorf("--transport must be sim or udp, not %q", o.Transport)
	case !smooths:
		return fmt.Errorf("--smoothing must be extrapolate, interpolate or snap, not %q", o.Smoothing)
	}
	return nil
}

// Check reports the first option that makes no sense.
func (o *BenchOptions) Check() error {
	plain := o.Scheme == "plain20" || o.Scheme == "plain20-grid"
	switch {
	case !plain && o.Scheme != "afterimage":
		return fmt.Errorf("--scheme must be afterimage, plain20 or plain20-grid, not %q", o.Scheme)
	case o.Entities < 1 || o.Entities > maxEntities:
		return fmt.Errorf("--entities must be from 1 to %d, not %d", maxEntities, o.Entities)
	case o.Clients < 1 || o.Clients > maxClients:
		return fmt.Errorf("--clients must be from 1 to %d, not %d", maxClients, o.Clients)
	case o.Clients > o.Entities:
		return fmt.Errorf("each client follows an entity, so --clients (%d) cannot exceed --entities (%d)",
			o.Clients, o.Entities)
	case o.Ticks < 1 || o.Ticks > math.MaxInt32:
		return fmt.Errorf("--ticks must be from 1 to %d, not %d", math.MaxInt32, o.Ticks)
	case o.Workers < 1 || o.Workers > 1024:
		return fmt.Errorf("--workers must be from 1 to 1024, not %d", o.Workers)
	case o.Dormant < 0 || o.Dormant > maxEntities:
		return fmt.Errorf("--dormant must be from 0 to %d, not %d", maxEntities, o.Dormant)
	case plain && (o.Tolerance != 0 || o.Budget != 0 || o.RoundRobin || o.Dormant != 0 || o.Present ||
		o.Smoothing != "extrapolate" || o.Tiers || o.Rich):
		return fmt.Errorf("%s has no --tolerance, --budget, --round-robin, --dormant, --smoothing, --present, "+
			"--tiers or --rich", o.Scheme)
	}
	return o.checkCommon()
}

func (o *Options) serverConfig() afterimage.ServerConfig {
	return afterimage.ServerConfig{
		Tolerance: afterimage.Tolerance{Distance: float32(o.Tolerance), Degrees: float32(o.Tolerance * degreesPerMetre)},
		Budget:    o.Budget, MaxDatagram: maxDatagram, Workers: 1,
	}
}
