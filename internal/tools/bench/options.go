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

// Options are what every run takes. Their tags make them the flags of the command, by which errors name them.
type Options struct {
	Net       string  `default:"clean" placeholder:"NAME" help:"Network: perfect, clean (default), average, bad or awful; for bench, also mixed."`
	Rate      int     `default:"20" help:"Ticks a second, from 1 to 128."`
	Tolerance float64 `placeholder:"METRES" help:"Error accepted on screen. It allows rotations 50° a metre."`
	Budget    int     `placeholder:"BYTES_PER_SECOND" help:"Most payload for one client."`
	Seed      uint64  `default:"1" help:"Seed of all that is random."`
	Transport string  `default:"sim" help:"sim for virtual time, or udp for real sockets on loopback."`
	Smoothing string  `default:"extrapolate" help:"How clients draw between updates: extrapolate, interpolate or snap."`
	Present   bool    `help:"Draw at the server's present, with no delay."`

	// Watch, if set, is called after every tick. tick passes last while the clients settle.
	Watch func(tick, last int64) `kong:"-"`
}

// CrowdOptions describe a run on the crowd.
type CrowdOptions struct {
	Entities   int    `default:"1000" help:"Walkers, one to 100 m²."`
	Clients    int    `default:"100" help:"Clients. Each follows a walker and sees 100 m."`
	Ticks      int    `default:"200" help:"Ticks to measure, after 5 s of warm-up."`
	Workers    int    `default:"1" help:"Goroutines that build packets."`
	Scheme     string `default:"afterimage" help:"afterimage, or the hand-written plain20 or plain20-grid."`
	RoundRobin bool   `help:"When the budget is short, send by waiting time alone."`
	Dormant    int    `placeholder:"N" help:"Add sleeping entities outside every view."`
	Huddle     bool   `help:"Put all walkers so close that everyone sees everyone."`
	Random     bool   `help:"Draw fresh random positions each tick, all in view."`
	Tiers      bool   `help:"Send at 10 Hz beyond 33 m, and at 5 Hz beyond 67 m."`
	Rich       bool   `help:"Give walkers a quaternion, a name, a reference and an owner's field."`
	Versions   bool   `help:"Give a third of the clients an older schema, and a third a newer one."`
	Shed       int    `placeholder:"LEVEL" help:"Shed work as an overloaded server does at this level."`
	Options

	Warmup time.Duration `kong:"-"`
	// Profile, if set, gets a CPU profile of the measured ticks.
	Profile io.Writer `kong:"-"`
}

var smoothings = map[string]afterimage.Smoothing{
	"extrapolate": afterimage.Extrapolate, "interpolate": afterimage.Interpolate, "snap": afterimage.Snap,
}

const mixed = "mixed"

// mixedNets repeats over the clients. It is as long as there are viewers, so that they have the same mix as the rest.
var mixedNets = [maxViewers]string{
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
func (o *CrowdOptions) Check() error {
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
	case o.Shed < 0:
		return fmt.Errorf("--shed must be a level, 0 or more, not %d", o.Shed)
	case plain && (o.Tolerance != 0 || o.Budget != 0 || o.RoundRobin || o.Dormant != 0 || o.Present ||
		o.Smoothing != "extrapolate" || o.Tiers || o.Rich || o.Versions || o.Shed != 0):
		return fmt.Errorf("%s has no --tolerance, --budget, --round-robin, --dormant, --smoothing, --present, "+
			"--tiers, --rich, --versions or --shed", o.Scheme)
	}
	return o.checkCommon()
}
