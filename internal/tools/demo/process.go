package demo

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"
)

// exitPatience is for a member that cannot see its input end, such as one that has been paused.
const exitPatience = 3 * time.Second

// A process is a member, as its parent sees it. The system closes its input if the parent dies, and that ends it.
type process struct {
	number  int
	command *exec.Cmd
	input   io.Closer
	exited  chan struct{}
}

// startProcess runs this program again. It calls hear with each bulletin, on a goroutine of its own.
func startProcess(args []string, o orders, log io.Writer, hear func(bulletin)) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("finding this program, to start its servers: %w", err)
	}
	command := exec.Command(self, args...)
	command.Stderr = log
	input, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, fmt.Errorf("starting server %d: %w", o.Number, err)
	}
	p := &process{number: o.Number, command: command, input: input, exited: make(chan struct{})}
	go func() {
		defer close(p.exited)
		_ = json.NewEncoder(input).Encode(o) // it fails only if the member has exited
		var b bulletin
		for lines := json.NewDecoder(output); lines.Decode(&b) == nil; {
			hear(b)
		}
		_ = command.Wait() // its ProcessState tells how
	}()
	return p, nil
}

func (p *process) stop() {
	_ = p.input.Close() // Wait may have done so
	select {
	case <-p.exited:
	case <-time.After(exitPatience):
		_ = p.command.Process.Kill() // it may have just exited
		<-p.exited
	}
}

// A sharedWriter lets several processes write to one log.
type sharedWriter struct {
	mu sync.Mutex
	to io.Writer
}

func (w *sharedWriter) Write(text []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.to.Write(text)
}
