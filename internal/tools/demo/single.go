package demo

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/internal/tools/crowd"
)

// runSingle serves the demo from this process.
func runSingle(ctx context.Context, config Config, out io.Writer) error {
	g, err := newSingleGame(config.Walkers)
	if err != nil {
		return err
	}
	server := &timedServer{Server: g.server}
	routes := g.addRoutes(pageRoutes(), "/")
	h, err := listen(&config, func(addr string) (*host.Host, error) {
		return host.Listen(server, host.Config{Addr: addr, Handler: routes, Authenticate: authenticate})
	})
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	var bots sync.WaitGroup
	failures := make([]error, botCount)
	for i := range botCount {
		bots.Go(func() {
			if err := playBot(ctx, h.URL()); ctx.Err() == nil {
				failures[i] = err
				stop()
			}
		})
	}
	config.printIntro(out, h.URL())
	fmt.Fprintln(out, statsHeading+"  server tick  missed ticks")
	err = h.Run(ctx, func(step *afterimage.Step) {
		const rate = crowd.DefaultRate
		g.step(step)
		if step.Tick%rate == 0 {
			row := statsRow(int(step.Tick/rate), g.takeStats())
			fmt.Fprintf(out, "%s %9.2f ms %13d\n", row, server.busy.Seconds()*1000/rate, h.MissedTicks())
			server.busy = 0
		}
		if config.Duration > 0 && time.Duration(step.Tick)*(time.Second/rate) >= config.Duration {
			stop()
		}
	})
	stop()
	bots.Wait()
	return cmp.Or(err, cmp.Or(failures...))
}

func newSingleGame(size int) (*game, error) {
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
