// Package procs runs parts of a test in real processes, by starting the test binary again, so that it can kill
// or pause them. No process outlives its test for long. Start at Main and Start.
//
//	func TestMain(m *testing.M) {
//		procs.Main(map[string]procs.Role{"server": serve})
//		m.Run()
//	}
package procs

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	roleVariable = "AFTERIMAGE_TEST_ROLE"
	waitLimit    = time.Minute
)

// A Role is a process's main function. It talks to the test by printing lines, and gets the lines of Tell from told.
// ctx ends at Quit. If the test's own process dies, ctx ends too, and the process exits soon after.
type Role func(ctx context.Context, args []string, told <-chan string) error

// Main returns at once in the test's own process. In one from Start it runs the role and exits.
func Main(roles map[string]Role) {
	name := os.Getenv(roleVariable)
	if name == "" {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	told := make(chan string, 1024)
	go func() {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			told <- lines.Text()
		}
		cancel()
		time.Sleep(waitLimit)
		os.Exit(1)
	}()
	if err := roles[name](ctx, os.Args[1:], told); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// A Process is killed when its test ends. What it writes to standard error goes to the test's log.
type Process struct {
	t      testing.TB
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	exited chan struct{}
	err    error

	mu      sync.Mutex
	printed []byte
}

// Start runs a role that was given to Main.
func Start(t testing.TB, role string, args ...string) *Process {
	t.Helper()
	binary, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	p := &Process{t: t, cmd: exec.Command(binary, args...), exited: make(chan struct{})}
	p.cmd.Env = append(os.Environ(), roleVariable+"="+role, "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	p.cmd.Stdout, p.cmd.Stderr = (*output)(p), t.Output()
	if p.stdin, err = p.cmd.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		p.err = p.cmd.Wait()
		close(p.exited)
	}()
	t.Cleanup(p.Kill)
	return p
}

type output Process

func (o *output) Write(text []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.printed = append(o.printed, text...)
	return len(text), nil
}

// Lines returns the rest of each line so far that starts with prefix.
func (p *Process) Lines(prefix string) (rests []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for line := range strings.Lines(string(p.printed)) {
		if rest, ok := strings.CutPrefix(line, prefix); ok && strings.HasSuffix(rest, "\n") {
			rests = append(rests, strings.TrimRight(rest, "\r\n"))
		}
	}
	return rests
}

// TakeLines returns the whole lines so far, and forgets them.
func (p *Process) TakeLines() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	end := bytes.LastIndexByte(p.printed, '\n') + 1
	lines := strings.Split(string(p.printed[:end]), "\n")
	p.printed = slices.Clone(p.printed[end:])
	return lines[:len(lines)-1]
}

// Await waits for the first of Lines. It fails the test if the process exits first, or after a minute.
func (p *Process) Await(prefix string) string {
	p.t.Helper()
	for timeout, exited := time.After(waitLimit), false; ; {
		if rests := p.Lines(prefix); len(rests) > 0 {
			return rests[0]
		} else if exited {
			p.t.Fatalf("the process ended without printing %q: %v", prefix, p.err)
		}
		select {
		case <-p.exited:
			exited = true
		case <-timeout:
			p.t.Fatalf("the process has not printed %q in %v", prefix, waitLimit)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// Tell sends the role a line.
func (p *Process) Tell(line string) {
	p.t.Helper()
	if _, err := fmt.Fprintln(p.stdin, line); err != nil {
		p.t.Error(err)
	}
}

// Quit ends the role's context, and waits for the process. Its error is that of a role that failed.
func (p *Process) Quit() error {
	p.stdin.Close()
	<-p.exited
	return p.err
}

// Kill is kill -9. It returns when the process has gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // it may have exited
	<-p.exited
}
