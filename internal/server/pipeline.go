package server

import (
	"cmp"
	"slices"

	"github.com/afterimage/afterimage/internal/prefetch"
	"github.com/afterimage/afterimage/internal/server/interest"
	"github.com/afterimage/afterimage/internal/server/parallel"
	"github.com/afterimage/afterimage/internal/server/snapshot"
	"github.com/afterimage/afterimage/internal/server/world"
)

const (
	captureBatch = 512 // entities
	sendBatch    = 32  // peers
	sortFrames   = 64
)

// A pipeline turns the world into packets, on all cores: capture, index, then one sender for each peer.
type pipeline struct {
	server    *Server
	pool      *parallel.Pool
	capturers []capturer
	workers   []*snapshot.Worker
	// nearby lists the peers so that neighbours in the world are neighbours here, and share a worker's records.
	nearby   []*Peer
	unsorted bool
	// Spectators read the views of others, so they are sent to after those.
	spectators   []*Peer
	toSpectators bool

	capturing         *world.Kind
	capture, sendSome func(worker, from, to int) // bound once, to spare an allocation a frame
}

type capturer struct {
	world.Capturer
	_ [64]byte // keeps workers off each other's cache lines
}

func (pl *pipeline) start(s *Server) {
	pl.server, pl.pool, pl.capturers = s, parallel.New(s.config.Workers), make([]capturer, s.config.Workers)
	for range s.config.Workers {
		pl.workers = append(pl.workers, snapshot.NewWorker(&s.source))
	}
	pl.capture, pl.sendSome = pl.captureBatch, pl.sendBatch
}

// captureBatch goes in blocks. While one is captured, the next has its state fetched, and a third its entities.
func (pl *pipeline) captureBatch(worker, from, to int) {
	const size = 8
	s, w, awake := pl.server, pl.workers[worker], pl.capturing.Awake[from:to]
	l := &w.Prefetch
	block := func(i int) []*world.Entity {
		return awake[min(max(i, 0), len(awake)):min(max(i+size, 0), len(awake))]
	}
	for i := -2 * size; i < len(awake); i += size {
		for _, e := range block(i + size) {
			l.AddShort(prefetch.Of((*byte)(e.Value)))
			w.PrefetchAhead(e)
		}
		for _, e := range block(i + 2*size) {
			l.Add(e.Hot())
		}
		l.Begin()
		l.Continue(2)
		for _, e := range block(i) {
			pl.capturers[worker].Capture(s.world, e, s.source.Frame)
		}
		l.Continue(1)
		w.EncodeAhead(block(i))
	}
}

// sendBatch has each of the next few peers fetch one pointer further.
func (pl *pipeline) sendBatch(worker, from, to int) {
	w := pl.workers[worker]
	if pl.toSpectators {
		for _, p := range pl.spectators[from:to] {
			p.send(w)
		}
		return
	}
	peers := pl.nearby[from:to]
	for i, p := range peers {
		next := peers[i+1:]
		if len(next) > 3 {
			w.Prefetch.Add(prefetch.Of(next[3]))
			w.Prefetch.Add(prefetch.Of(next[2].sender))
			w.Prefetch.Add(prefetch.Elements(next[2].following))
		}
		if len(next) > 1 {
			next[1].sender.PrefetchFirst(w)
			w.Prefetch.Add(prefetch.Behind(next[1].conn))
		}
		if len(next) > 0 {
			next[0].sender.PrefetchSecond(w)
			if len(next[0].following) > 0 {
				pl.server.world.Prefetch(&w.Prefetch, next[0].following[0])
			}
		}
		if !p.spectates() {
			p.send(w)
		}
	}
}

func (pl *pipeline) add(peers []*Peer) {
	pl.nearby, pl.unsorted = append(pl.nearby, peers...), pl.unsorted || len(peers) > 0
}

func (pl *pipeline) dropEnded() {
	pl.nearby = slices.DeleteFunc(pl.nearby, func(p *Peer) bool { return p.err != nil })
}

func (pl *pipeline) send() {
	s := pl.server
	s.source.Shed = s.overload.NextFrame()
	s.world.UpdateHierarchy()
	for _, r := range s.rules {
		r.evaluate()
	}
	pl.spectators = s.planSpectators(pl.spectators[:0])
	s.requestPredicted()
	s.source.PlanSharing(pl.workers)
	for _, pl.capturing = range s.world.Kinds {
		pl.pool.Run(len(pl.capturing.Awake), captureBatch, pl.capture)
	}
	s.source.FinishSharing(pl.workers)
	s.notify(Captured)
	s.world.Sweep()
	s.source.Index.Rebuild()
	s.rewinder.Record(s.source.Frame)

	s.overload.BeginSend()
	if pl.unsorted || s.source.Frame%sortFrames == 0 {
		pl.sortPeers()
	}
	pl.pool.Run(len(pl.nearby), sendBatch, pl.sendSome)
	pl.toSpectators = true
	pl.pool.Run(len(pl.spectators), sendBatch, pl.sendSome)
	pl.toSpectators = false
	s.overload.EndSend()
	s.logShedding()
	s.world.EndFrame(s.source.Frame)
	clear(s.source.Multicasts)
}

func (pl *pipeline) sortPeers() {
	for _, p := range pl.nearby {
		if pl.unsorted && p.isSentTo() {
			p.updateViewpoints() // a first frame is the dearest, and gains most from neighbours
		}
		if len(p.sender.Points) > 0 {
			p.curveIndex = interest.CurveIndex(p.sender.Points[0], pl.server.config.ViewRadius/4)
		}
	}
	slices.SortFunc(pl.nearby, func(a, b *Peer) int { return cmp.Compare(a.curveIndex, b.curveIndex) })
	pl.unsorted = false
}
