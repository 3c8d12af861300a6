package demo

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/afterimage/afterimage/internal/transport/wait"
)

const (
	// startTimeout is how long the regions may take to open.
	startTimeout = 2 * time.Minute
	// exitTimeout is for a member that cannot see its input end, such as one that has been paused.
	exitTimeout = 3 * time.Second
)

// A world is a proxy, and the processes behind it. Servers are numbered from 1.
type world struct {
	Config
	out     io.Writer
	proxy   proxy
	members []*exec.Cmd
	running sync.WaitGroup
	exits   chan int // the numbers of the servers that have ended
}

// runWorld serves the demo as one world on several processes.
func runWorld(ctx context.Context, config Config, out io.Writer) (err error) {
	listener, err := listen(&config, func(addr string) (net.Listener, error) { return net.Listen("tcp", addr) })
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

	w := &world{Config: config, out: out, exits: make(chan int, config.Servers)}
	w.proxy.regions = make([]regionState, config.Servers)
	defer w.running.Wait()
	serving, stop := context.WithCancel(context.Background()) // not ctx, so that the bots leave first
	defer stop()
	for i := range w.Servers {
		if err := w.startMember(serving, memberConfig{natsURL, fleet, i + 1, w.Servers, w.Walkers}); err != nil {
			return fmt.Errorf("starting server %d: %w", i+1, err)
		}
	}
	if err := w.awaitRegions(ctx); err != nil {
		return err
	}
	server := &http.Server{Handler: w.proxy.routes(), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 10 * time.Second}
	defer server.Close()
	go func() { _ = server.Serve(listener) }() // it ends with Close
	return w.play(ctx, "http://"+listener.Addr().String())
}

// startMember runs this program again. The member exits when its input closes: when ctx ends, or this process dies.
func (w *world) startMember(ctx context.Context, config memberConfig) error {
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("finding this program: %w", err)
	}
	command := exec.CommandContext(ctx, self, "demo", "--member")
	input, err := command.StdinPipe()
	if err != nil {
		return err
	}
	output, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	command.Stderr, command.Cancel, command.WaitDelay = os.Stderr, input.Close, exitTimeout
	if err := command.Start(); err != nil {
		return err
	}
	w.members = append(w.members, command)
	w.running.Go(func() {
		_ = json.NewEncoder(input).Encode(config) // it fails only if the member has exited
		var report regionReport
		for lines := json.NewDecoder(output); lines.Decode(&report) == nil; {
			w.proxy.update(config.Number, report)
		}
		_ = command.Wait() // its ProcessState tells how
		w.proxy.forget(config.Number)
		w.exits <- config.Number
	})
	return nil
}

func (w *world) awaitRegions(ctx context.Context) error {
	for timeout := time.After(startTimeout); len(w.proxy.running()) < w.Servers; {
		select {
		case server := <-w.exits:
			return fmt.Errorf("server %d did not start: %v", server, w.members[server-1].ProcessState)
		case <-timeout:
			return fmt.Errorf("the world did not open in %v", startTimeout)
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(20 * time.Millisecond):
		}
	}
	return nil
}

func (w *world) play(ctx context.Context, url string) error {
	var bots sync.WaitGroup
	defer bots.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	for range botCount {
		bots.Go(func() {
			// A crash may refuse a bot's join, or undo it.
			for playBot(ctx, url) != nil && ctx.Err() == nil {
				wait.Sleep(ctx, time.Second)
			}
		})
	}
	w.printIntro(w.out, url)
	fmt.Fprintln(w.out, "Kill a server, and the others take over its part of the world.")
	for i, member := range w.members {
		fmt.Fprintf(w.out, "  Server %d is process %d\n", i+1, member.Process.Pid)
	}
	fmt.Fprintln(w.out, "\n"+statsHeading+"  crossings  walkers on each server")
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
		case server := <-w.exits:
			if ctx.Err() == nil { // Ctrl-C reaches the members too
				fmt.Fprintf(w.out, "Server %d has ended (%v).\n", server, w.members[server-1].ProcessState)
				alive--
			}
			if alive == 0 {
				return errors.New("every server has ended")
			}
		case <-time.After(wake - time.Since(began)):
			if wake == next {
				fmt.Fprintln(w.out, w.proxy.statsRow(second))
			}
			second++
			if wake == w.Duration {
				return nil
			}
		}
	}
}
