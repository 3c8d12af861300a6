package demo

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/internal/tools/crowd"
)

// Run serves the demo from this process, until its duration is over or ctx ends.
func Run(ctx context.Context, config Config) error {
	g, err := newLoneGame(config.Walkers)
	if err != nil {
		return err
	}
	server := &timedServer{Server: g.server}
	h, err := host.Listen(server, host.Config{
		Addr: config.addr(), Handler: g.addRoutes(pageRoutes(), "/"), Authenticate: authenticate,
	})
	if err != nil {
		return err
	}
	playing, stop := context.WithCancel(ctx)
	var bots sync.WaitGroup
	failures := make([]error, Bots)
	for i := range Bots {
		bots.Go(func() {
			defer stop()
			failures[i] = playBot(playing, h.URL())
		})
	}
	config.Ready(h.URL())
	r := reporter{config: config, game: g, host: h, server: server, stop: stop}
	err = h.Run(playing, r.step)
	stop()
	bots.Wait()
	return cmp.Or(err, cmp.Or(failures...))
}

func newLoneGame(size int) (*game, error) {
	server, err := afterimage.NewServer(Schema, serverConfig)
	if err != nil {
		return nil, err
	}
	walkers := crowd.New(size, 1)
	g, err := newGame(server, fieldOf(walkers))
	if err == nil {
		g.populate(walkers, func(geom.Vec3) bool { return true })
	}
	return g, err
}

type timedServer struct {
	*afterimage.Server
	busy time.Duration
}

func (s *timedServer) Tick(now time.Time, step func(*afterimage.Step)) {
	s.Server.Tick(now, step)
	s.busy += time.Since(now)
}

// A reporter steps the game, tells its figures, and ends it on time.
type reporter struct {
	config Config
	game   *game
	host   *host.Host
	server *timedServer
	stop   func()
}

func (r *reporter) step(step *afterimage.Step) {
	const rate = crowd.DefaultRate
	r.game.step(step)
	if step.Tick%rate == 0 {
		f := figuresOf(r.game.census())
		f.Seconds, f.MissedTicks = int(step.Tick/rate), r.host.MissedTicks()
		f.TickMillis = r.server.busy.Seconds() * 1000 / rate
		r.server.busy = 0
		r.config.Report(f)
	}
	if limit := r.config.Duration; limit > 0 && time.Duration(step.Tick)*(time.Second/rate) >= limit {
		r.stop()
	}
}
