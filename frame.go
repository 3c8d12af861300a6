package afterimage

import (
	"cmp"
	"slices"

	"github.com/afterimage/afterimage/internal/prefetch"
	"github.com/afterimage/afterimage/internal/probe"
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

// A framer turns the world into packets, on all cores: capture, index, then one sender for each peer.
type framer struct {
	server    *Server
	crew      *parallel.Pool
	capturers []capturer
	workers   []*snapshot.Worker
	// nearby lists the peers so that neighbours in the world are neighbours here, and share a worker's records.
	nearby   []*Peer
	unsorted bool

	capturing         *world.Kind
	capture, sendSome func(worker, from, to int) // bound once, to spare an allocation a frame
}

type capturer struct {
	world.Capturer
	_ [64]byte // keeps workers off each other's cache lines
}

func (f *framer) start(s *Server) {
	f.server, f.crew, f.capturers = s, parallel.New(s.config.Workers), make([]capturer, s.config.Workers)
	s.source.Multicasts, s.source.MaxQueuedBytes = map[uint64][]snapshot.Multicast{}, s.config.MaxQueuedBytes
	for range s.config.Workers {
		f.workers = append(f.workers, snapshot.NewWorker(&s.source))
	}
	f.capture, f.sendSome = f.captureBatch, f.sendBatch
}

// captureBatch goes in blocks. While one is captured, the next has its state fetched, and a third its entities.
func (f *framer) captureBatch(worker, from, to int) {
	const size = 8
	s, w, awake := f.server, f.workers[worker], f.capturing.Awake[from:to]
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
			f.capturers[worker].Capture(s.world, e, s.source.Frame)
		}
		l.Continue(1)
		w.EncodeAhead(block(i))
	}
}

// sendBatch has each of the next few peers fetch one pointer further.
func (f *framer) sendBatch(worker, from, to int) {
	w, peers := f.workers[worker], f.nearby[from:to]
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
				f.server.world.Prefetch(&w.Prefetch, uint64(next[0].following[0]))
			}
		}
		p.send(w)
	}
}

func (f *framer) add(peers []*Peer) {
	f.nearby, f.unsorted = append(f.nearby, peers...), f.unsorted || len(peers) > 0
}

func (f *framer) dropEnded() {
	f.nearby = slices.DeleteFunc(f.nearby, func(p *Peer) bool { return p.err != nil })
}

func (f *framer) send() {
	s := f.server
	s.world.UpdateHierarchy()
	for _, r := range s.rules {
		r.evaluate()
	}
	s.source.PlanSharing(f.workers)
	for _, f.capturing = range s.world.Kinds {
		f.crew.Run(len(f.capturing.Awake), captureBatch, f.capture)
	}
	s.source.FinishSharing(f.workers)
	s.reach(probe.Captured)
	s.world.Sweep()
	s.source.Index.Rebuild()
	s.past.Record(s.source.Frame)

	f.crew.Run(len(f.nearby), sendBatch, f.sendSome)
	s.world.EndFrame()
	clear(s.source.Multicasts)
	if f.unsorted || s.source.Frame%sortFrames == 0 {
		f.sortPeers()
	}
}

func (f *framer) sortPeers() {
	for _, p := range f.nearby {
		if len(p.sender.Points) > 0 {
			p.place = interest.CurveIndex(p.sender.Points[0], f.server.config.ViewRadius/4)
		}
	}
	slices.SortFunc(f.nearby, func(a, b *Peer) int { return cmp.Compare(a.place, b.place) })
	f.unsorted = false
}
