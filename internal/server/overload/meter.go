package overload

import (
	"runtime"
	"sync/atomic"
	"time"
)

// A Load is the time that ticks take, as a share of the time that they should last.
type Load struct {
	// Send is the work for single clients, which shedding cuts. Other is the rest, with the game's step.
	Send, Other float64
}

// Total is above 1 if the ticks overrun.
func (l Load) Total() float64 { return l.Send + l.Other }

func lighter(a, b Load) Load {
	if a.Total() < b.Total() {
		return a
	}
	return b
}

// work is time spent in ticks.
type work struct{ send, other time.Duration }

func (w work) over(d time.Duration) Load {
	return Load{w.send.Seconds() / d.Seconds(), w.other.Seconds() / d.Seconds()}
}

// A machine adds up the work of servers that share some cores. Many rooms can fill those, though each tick is short.
type machine struct {
	send, other atomic.Int64
	cores       func() int
}

var process = machine{cores: func() int { return runtime.GOMAXPROCS(0) }}

// A meter times one server's ticks.
type meter struct {
	stopwatch func() time.Time
	machine   *machine
	last      time.Time
	own       work
	shared    work // the machine's, as of the last take
}

func (m *meter) lap() time.Duration {
	before := m.last
	m.last = m.stopwatch()
	return m.last.Sub(before)
}

func (m *meter) addSend() {
	d := m.lap()
	m.own.send += d
	m.machine.send.Add(int64(d))
}

func (m *meter) addOther() {
	d := m.lap()
	m.own.other += d
	m.machine.other.Add(int64(d))
}

// take returns the load since the last call, of ticks that should have lasted so long: the server's own, or that of
// each of the machine's cores if that is more.
func (m *meter) take(due time.Duration) Load {
	own, before := m.own.over(due), m.shared
	m.own, m.shared = work{}, work{time.Duration(m.machine.send.Load()), time.Duration(m.machine.other.Load())}
	each := work{m.shared.send - before.send, m.shared.other - before.other}.over(due * time.Duration(m.machine.cores()))
	if each.Total() > own.Total() {
		return each
	}
	return own
}
