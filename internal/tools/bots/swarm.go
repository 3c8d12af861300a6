// Package bots loads a server with bots that learn its game from the schema in the welcome.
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

type swarm struct {
	Config
	hello []byte
	tally tally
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
	hello, err := wire.Handshake{}.Marshal()
	if err != nil {
		return nil, err
	}
	began := time.Now()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	// A deadline would reach the sockets first, and a join cut short by it would count as a failure.
	defer time.AfterFunc(config.Duration, func() { abort(nil) }).Stop()

	s := &swarm{Config: config, hello: hello, abort: abort}
	var bots sync.WaitGroup
	for i := range config.Bots {
		bots.Go(func() { s.live(ctx, i) })
	}
	bots.Wait()
	if bad, ok := errors.AsType[badWelcome](context.Cause(ctx)); ok {
		return nil, bad
	}
	return s.tally.report(config.Bots, time.Since(began)), nil
}

type badWelcome struct{ error }

// live is one bot's part of the run.
func (s *swarm) live(ctx context.Context, index int) {
	random := rand.New(rand.NewPCG(s.Seed, uint64(index)))
	wait := s.Ramp / time.Duration(s.Bots) * time.Duration(index)
	for sleep(ctx, wait) {
		if wait = 0; !s.visit(ctx, random) {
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

// visit joins, plays and leaves. It reports whether the bot left of its own accord.
func (s *swarm) visit(ctx context.Context, random *rand.Rand) bool {
	began := time.Now()
	conn, welcome, err := s.Open(ctx, s.hello)
	if err != nil {
		if ctx.Err() == nil {
			s.tally.add(func(t *tally) { t.refusals.add(err) })
		}
		return false
	}
	defer conn.Close()
	g, err := s.learn(welcome)
	if err != nil {
		s.abort(badWelcome{fmt.Errorf("the server's welcome cannot be played from: %w", err)})
		return false
	}
	if s.Stay > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration((0.5+random.Float64())*float64(s.Stay)))
		defer cancel()
	}
	if err = newBot(g, conn, random, &s.tally, began).play(ctx); err != nil {
		s.tally.add(func(t *tally) { t.drops.add(err) })
	}
	return err == nil
}

func (s *swarm) learn(welcome []byte) (*game, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.game == nil || s.game.welcome != string(welcome) {
		g, err := newGame(welcome)
		if err != nil {
			return nil, err
		}
		s.game = g
	}
	return s.game, nil
}
