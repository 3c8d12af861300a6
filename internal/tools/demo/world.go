package demo

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/afterimage/afterimage/internal/transport/pump"
)

// startPatience is how long the regions may take to open.
const startPatience = 2 * time.Minute

// WorldConfig describes one run on several servers. Its functions are called from the goroutine of RunWorld.
type WorldConfig struct {
	Config
	Servers int
	// NATS is a URL. The default is a server in this process.
	NATS string
	// MemberArgs are the arguments with which this program calls RunMember, and Log is for what those processes log.
	MemberArgs []string
	Log        io.Writer
	// Started is called for each server after Ready, and Ended for each that exits before its time.
	Started func(server, processID int)
	Ended   func(server int, how string)
}

// A world is a front, and the processes behind it.
type world struct {
	WorldConfig
	front     front
	processes []*process
	exits     chan *process
}

// RunWorld serves the demo as one world on several processes, until its duration is over or ctx ends.
func RunWorld(ctx context.Context, config WorldConfig) (err error) {
	listener, err := net.Listen("tcp", config.addr())
	if err != nil {
		return err
	}
	defer listener.Close()
	fleet := "demo-" + rand.Text()[:8] // so that no run meets another's world
	natsURL, release, err := provideNATS(config.NATS, fleet)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, release()) }()

	w := &world{WorldConfig: config, exits: make(chan *process, config.Servers)}
	w.front.regions = make([]news, config.Servers)
	defer w.stop()
	if err := w.start(ctx, orders{NATS: natsURL, Fleet: fleet, Servers: w.Servers, Walkers: w.Walkers}); err != nil {
		return err
	}
	server := &http.Server{Handler: w.front.routes(), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 10 * time.Second}
	defer server.Close()
	go func() { _ = server.Serve(listener) }() // it ends with Close
	return w.play(ctx, "http://"+listener.Addr().String())
}

// start returns once every region runs.
func (w *world) start(ctx context.Context, o orders) error {
	log := &sharedWriter{to: w.Log}
	for i := range w.Servers {
		o.Number = i + 1
		p, err := startProcess(w.MemberArgs, o, log, func(b bulletin) { w.front.hear(i+1, b) })
		if err != nil {
			return err
		}
		w.processes = append(w.processes, p)
		go func() {
			<-p.exited
			w.front.forget(p.number)
			w.exits <- p
		}()
	}
	ctx, cancel := context.WithTimeoutCause(ctx, startPatience, fmt.Errorf("the world did not open in %v", startPatience))
	defer cancel()
	for len(w.front.running()) < w.Servers {
		select {
		case p := <-w.exits:
			return fmt.Errorf("server %d did not start: %v", p.number, p.command.ProcessState)
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(20 * time.Millisecond):
		}
	}
	return nil
}

func (w *world) stop() {
	var stopping sync.WaitGroup
	for _, p := range w.processes {
		stopping.Go(p.stop)
	}
	stopping.Wait()
}

func (w *world) play(ctx context.Context, url string) error {
	var bots sync.WaitGroup
	defer bots.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	for range Bots {
		bots.Go(func() {
			// A crash may refuse a bot's join, or undo it.
			for playBot(ctx, url) != nil {
				pump.Sleep(ctx, time.Second)
			}
		})
	}
	w.Ready(url)
	for _, p := range w.processes {
		w.Started(p.number, p.command.Process.Pid)
	}
	return w.watch(ctx)
}

// watch reports the figures and the servers that end, until it is time to stop.
func (w *world) watch(ctx context.Context) error {
	began := time.Now()
	for second, alive := 1, w.Servers; ; {
		next := time.Duration(second) * time.Second
		wake := next
		if w.Duration > 0 {
			wake = min(next, w.Duration)
		}
		select {
		case <-ctx.Done():
			return nil
		case p := <-w.exits:
			if ctx.Err() == nil { // Ctrl-C reaches the members too
				w.Ended(p.number, p.command.ProcessState.String())
				alive--
			}
			if alive == 0 {
				return errors.New("every server has ended")
			}
		case <-time.After(wake - time.Since(began)):
			if wake == next {
				figures := w.front.figures()
				figures.Seconds = second
				w.Report(figures)
			}
			if second++; wake == w.Duration {
				return nil
			}
		}
	}
}
