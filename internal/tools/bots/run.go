// Package bots loads a server with thousands of players from one process, with none of the game's code: each is a
// headless client that takes the schema from the welcome. The server is not trusted, so a welcome is checked once, and
// bounds what each bot holds and sends. Start reading at Run.
package bots

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// MaxBots is the most clients that a host admits.
const MaxBots = 65536

// A bot that was refused or dropped waits this long, and up to as long again, before it joins anew.
const retryAfter = time.Second

// An Opener trades a hello for a connection and a welcome.
type Opener func(ctx context.Context, hello []byte) (afterimage.Conn, []byte, error)

// Dialing returns the Opener for a server's URL.
func Dialing(d connect.Dialer, url string) Opener {
	return func(ctx context.Context, hello []byte) (afterimage.Conn, []byte, error) {
		return d.Open(ctx, url, hello)
	}
}

// Config describes a run.
type Config struct {
	Open     Opener
	Bots     int
	Duration time.Duration
	// Ramp is the time over which the first joins are spread.
	Ramp time.Duration
	// Stay, if set, is the mean time until a bot leaves and joins again as a new player.
	Stay time.Duration
	Seed uint64
}

// Check returns an error for figures that make no run.
func (c *Config) Check() error {
	switch {
	case c.Bots < 1 || c.Bots > MaxBots:
		return fmt.Errorf("the number of bots is %d; choose from 1 to %d", c.Bots, MaxBots)
	case c.Duration <= 0 || c.Ramp < 0 || c.Stay < 0:
		return errors.New("the duration must be positive, and the ramp and the stay not negative")
	case c.Ramp >= c.Duration:
		return fmt.Errorf("a ramp of %v leaves no time to play in %v; shorten it", c.Ramp, c.Duration)
	}
	return nil
}

type runner struct {
	Config
	hello []byte
	stats stats
	abort context.CancelCauseFunc

	mu   sync.Mutex
	game *game // of the last welcome
}

// Run plays until the Duration is over or ctx ends, and returns once every bot has left. It fails at once if the
// server's welcome cannot be played from.
func Run(ctx context.Context, config Config) (*Report, error) {
	if err := config.Check(); err != nil {
		return nil, err
	}
	hello, err := wire.Handshake{Tool: true}.Marshal()
	if err != nil {
		return nil, err
	}
	began := time.Now()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	// A deadline would reach the sockets first, and a join cut short by it would count as a failure.
	defer time.AfterFunc(config.Duration, func() { abort(nil) }).Stop()

	r := &runner{Config: config, hello: hello, abort: abort}
	var bots sync.WaitGroup
	for i := range config.Bots {
		bots.Go(func() { r.runBot(ctx, i) })
	}
	bots.Wait()
	if bad, ok := errors.AsType[badWelcome](context.Cause(ctx)); ok {
		return nil, bad
	}
	return r.stats.report(config.Bots, time.Since(began)), nil
}

type badWelcome struct{ error }

// runBot joins again and again, until the run is over.
func (r *runner) runBot(ctx context.Context, index int) {
	random := rand.New(rand.NewPCG(r.Seed, uint64(index)))
	wait := r.Ramp / time.Duration(r.Bots) * time.Duration(index)
	for sleep(ctx, wait) {
		wait = 0
		if !r.playOnce(ctx, random) {
			wait = retryAfter + time.Duration(random.Int64N(int64(retryAfter)))
		}
	}
}

func sleep(ctx context.Context, d time.Duration) (goOn bool) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// playOnce joins, plays and leaves. It reports whether the bot left of its own accord.
func (r *runner) playOnce(ctx context.Context, random *rand.Rand) bool {
	began := time.Now()
	conn, welcome, err := r.Open(ctx, r.hello)
	if err != nil {
		if ctx.Err() == nil {
			r.stats.add(func(s *stats) { s.refusals.add(err) })
		}
		return false
	}
	g, err := r.gameOf(welcome)
	if err != nil {
		conn.Close()
		r.abort(badWelcome{fmt.Errorf("the server's welcome cannot be played from: %w", err)})
		return false
	}
	if r.Stay > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration((0.5+random.Float64())*float64(r.Stay)))
		defer cancel()
	}
	b := &bot{Conn: conn, game: g, random: random, stats: &r.stats, began: began}
	if err = b.play(ctx); err != nil {
		r.stats.add(func(s *stats) { s.drops.add(err) })
	}
	return err == nil
}

// gameOf checks a welcome, unless it is the same as the last.
func (r *runner) gameOf(welcome []byte) (*game, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.game == nil || r.game.welcome != string(welcome) {
		g, err := newGame(welcome)
		if err != nil {
			return nil, err
		}
		r.game = g
	}
	return r.game, nil
}
