// Package demo is the game that `afterimage demo` serves: a crowd, a few bots, and a page from which to join them.
// The page's source is in web/demo.
package demo

import (
	"cmp"
	"context"
	"embed"
	"encoding/binary"
	"fmt"
	"io/fs"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/inspect"
	"github.com/afterimage/afterimage/internal/crowd"
	"github.com/afterimage/afterimage/internal/errand"
)

const (
	// Bots is how many clients the demo runs itself.
	Bots = 4
	// MaxWalkers keeps within the 20-byte scheme's ids.
	MaxWalkers = 50_000

	botHeader = "Demo-Bot"
)

//go:embed page
var page embed.FS

// Config describes one run.
type Config struct {
	Walkers int
	// Port is on loopback, since the inspector is mounted. Zero picks a free one.
	Port int
	// Duration is in game time. Zero is no limit.
	Duration time.Duration
	// Ready is called once with the page's URL, and Report every second.
	Ready  func(url string)
	Report func(Figures)
}

// Run serves the demo until its duration is over or ctx ends.
func Run(ctx context.Context, config Config) error {
	g, err := newGame(config.Walkers)
	if err != nil {
		return err
	}
	server := &shapedServer{Server: g.server}
	h, err := host.Listen(server, host.Config{
		Addr: fmt.Sprint("127.0.0.1:", config.Port), Handler: routes(g), Authenticate: authenticate,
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

func authenticate(r *http.Request) (any, error) {
	if r.Header.Get(botHeader) != "" {
		return isBot{}, nil
	}
	return nil, nil
}

func playBot(ctx context.Context, url string) error {
	client, err := connect.Dialer{Header: http.Header{botHeader: {"yes"}}}.Dial(ctx, url, Schema)
	switch {
	case err == nil:
		return (&bot{client: client}).run(ctx)
	case ctx.Err() == nil:
		return fmt.Errorf("a bot could not join: %w", err)
	}
	return nil
}

func routes(g *game) http.Handler {
	files, _ := fs.Sub(page, "page") // it fails only for a malformed name
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServerFS(files))
	mux.Handle("/inspect", inspect.New(g.server, inspect.Config{Name: g.nameOf}))
	mux.Handle("/truth", truthRoute(g))
	return mux
}

// truthRoute answers at the next tick and bypasses the player's line, so the overlay shows the server's present.
func truthRoute(g *game) http.HandlerFunc {
	errands := errand.NewQueue(g.server.Post)
	return func(w http.ResponseWriter, r *http.Request) {
		x, badX := strconv.ParseInt(r.FormValue("x"), 10, 16)
		z, badZ := strconv.ParseInt(r.FormValue("z"), 10, 16)
		if badX != nil || badZ != nil {
			http.Error(w, "x and z must be whole metres within the field", http.StatusBadRequest)
			return
		}
		poses, err := errand.Run(r.Context(), errands, func() []float32 { return g.truth(float32(x), float32(z)) })
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("Cache-Control", "no-store")
		_ = binary.Write(w, binary.LittleEndian, poses) // the page may have closed
	}
}

// A shapedServer puts each connection on a line, and times its ticks.
type shapedServer struct {
	*afterimage.Server
	busy time.Duration
}

func (s *shapedServer) Accept(conn afterimage.Conn, data any) { s.Server.Accept(newLine(conn), data) }

func (s *shapedServer) Resume(conn afterimage.Conn, session []byte) {
	s.Server.Resume(newLine(conn), session)
}

func (s *shapedServer) Tick(now time.Time, step func(*afterimage.Step)) {
	s.Server.Tick(now, step)
	s.busy += time.Since(now)
}

// A reporter steps the game, tells its figures, and ends it on time.
type reporter struct {
	config Config
	game   *game
	host   *host.Host
	server *shapedServer
	stop   func()
	before payload
}

func (r *reporter) step(step *afterimage.Step) {
	const rate = crowd.DefaultRate
	r.game.step(step)
	if step.Tick%rate == 0 {
		f, sum := r.game.census()
		f.Seconds, f.Meter, f.MissedTicks = int(step.Tick/rate), sum.minus(r.before).meter(), r.host.MissedTicks()
		f.TickMillis = r.server.busy.Seconds() * 1000 / rate
		r.before, r.server.busy = sum, 0
		r.config.Report(f)
	}
	if limit := r.config.Duration; limit > 0 && time.Duration(step.Tick)*(time.Second/rate) >= limit {
		r.stop()
	}
}
