//go:build unix

package procs

import "syscall"

// Pause stops the process, as a stalled machine would, until Continue.
func (p *Process) Pause() { p.signal(syscall.SIGSTOP) }

// Continue undoes Pause.
func (p *Process) Continue() { p.signal(syscall.SIGCONT) }

func (p *Process) signal(signal syscall.Signal) {
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.t.Error(err)
	}
}
