package bench

import (
	"context"
	"runtime"
	"runtime/pprof"
	"time"
)

// A meter adds up what the server costs between each start and stop.
//
// CPU is the whole process's, user and system, so it covers every worker and the garbage collector. In virtual time
// nothing else runs meanwhile. Over UDP the clients do, so there, and where the system has no such clock, it is
// capped at the wall time of all workers, and is an upper bound. Allocations are the process's too.
type meter struct {
	workers int
	shared  bool // whether others run at the same time
	on      bool

	cpu, wall time.Duration
	allocs    uint64

	startCPU  time.Duration
	startWall time.Time
	memory    runtime.MemStats
}

// serverLabel lets `go tool pprof -tagfocus part=server` leave out the clients and the game.
var serverLabel = pprof.WithLabels(context.Background(), pprof.Labels("part", "server"))

func (m *meter) start() {
	if m.on {
		runtime.ReadMemStats(&m.memory)
		pprof.SetGoroutineLabels(serverLabel)
		m.startCPU, _ = processCPU()
		m.startWall = time.Now()
	}
}

func (m *meter) stop() {
	if !m.on {
		return
	}
	wall := time.Since(m.startWall)
	cpu, known := processCPU()
	cpu -= m.startCPU
	if most := wall * time.Duration(m.workers); !known || m.shared && cpu > most {
		cpu = most
	}
	pprof.SetGoroutineLabels(context.Background())
	before := m.memory.Mallocs
	runtime.ReadMemStats(&m.memory)
	m.cpu, m.wall, m.allocs = m.cpu+cpu, m.wall+wall, m.allocs+m.memory.Mallocs-before
}

func liveHeap() int64 {
	var memory runtime.MemStats
	runtime.GC()
	runtime.GC() // pools take two cycles to empty
	runtime.ReadMemStats(&memory)
	return int64(memory.HeapAlloc)
}
