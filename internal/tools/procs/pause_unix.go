//go:build unix

package procs

import (
	"errors"
	"syscall"
)

// Pause stops the process, as a stalled machine would, until Continue.
func (p *Process) Pause() {
	p.signal(syscall.SIGSTOP)
	// On a busy machine, some of its threads run on for a while after the signal.
	var err error = syscall.EINTR
	for errors.Is(err, syscall.EINTR) {
		_, err = syscall.Wait4(p.cmd.Process.Pid, nil, syscall.WUNTRACED, nil)
	}
	if err != nil {
		p.t.Error(err)
	}
}

// Continue undoes Pause.
func (p *Process) Continue() { p.signal(syscall.SIGCONT) }

func (p *Process) signal(signal syscall.Signal) {
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.t.Error(err)
	}
}
