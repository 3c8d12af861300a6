package afterimage

import (
	"cmp"
	"slices"

	"github.com/afterimage/afterimage/internal/crew"
	"github.com/afterimage/afterimage/internal/feed"
	"github.com/afterimage/afterimage/internal/interest"
	"github.com/afterimage/afterimage/internal/prefetch"
	"github.com/afterimage/afterimage/internal/probe"
	"github.com/afterimage/afterimage/internal/world"
)

const (
	captureBatch = 512 // entities
	sendBatch    = 32  // peers
	sortFrames   = 64
)

// A framer turns the world into packets, on all cores: capture, index, then one feed for each peer.
type framer struct {
	server  *Server
	crew    *crew.Crew
	cameras []camera
	workers []*feed.Worker
	// nearby lists the peers so that neighbours in the world are neighbours here, and share a worker's records.
	nearby   []*Peer
	unsorted bool

	capturing         *world.Kind
	capture, sendSome func(worker, from, to int) // bound once, to spare an allocation a frame
}

type camera struct {
	world.Camera
	_ [64]byte // keeps workers off each other's cache lines
}

func (f *framer) start(s *Server) {
	f.server, f.crew, f.cameras = s, crew.New(s.config.Workers), make([]camera, s.config.Workers)
	for range s.config.Workers {
		f.workers = append(f.workers, feed.NewWorker(&s.source))
	}
	f.capture, f.sendSome = f.captureBatch, f.sendBatch
}

// captureBatch goes in blocks. While one is captured, the next has its history fetched, and a third its entities.
func (f *framer) captureBatch(worker, from, to int) {
	const size = 8
	s, w, awake := f.server, f.workers[worker], f.capturing.Awake[from:to]
	block := func(i int) []*world.Entity {
		return awake[min(max(i, 0), len(awake)):min(max(i+size, 0), len(awake))]
	}
	for i := -2 * size; i < len(awake); i += size {
		for _, e := range block(i + size) {
			w.Prefetch(e)
		}
		for _, e := range block(i + 2*size) {
			w.Later.Add(e.Hot())
		}
		w.Later.Begin()
		w.Later.Continue(2)
		for n, e := range block(i) {
			if n == size/2 {
				w.Later.Continue(1)
			}
			f.cameras[worker].Capture(s.world, e, s.source.Frame)
			w.CodeAhead(e)
		}
	}
	w.FinishAhead()
}

func (f *framer) sendBatch(worker, from, to int) {
	w, peers := f.workers[worker], f.nearby[from:to]
	for i := -feed.PrefetchStages - 1; i < len(peers); i++ {
		if f.prefetchAfter(w, peers, i); i < 0 {
			w.Prepare()
		} else {
			peers[i].send(w)
		}
	}
}

// prefetchAfter has each of the next few peers fetch one pointer further.
func (f *framer) prefetchAfter(w *feed.Worker, peers []*Peer, i int) {
	after := func(n int) *Peer {
		if i+n < 0 || i+n >= len(peers) {
			return nil
		}
		return peers[i+n]
	}
	if p := after(feed.PrefetchStages + 1); p != nil {
		w.Later.Add(prefetch.Of(p))
	}
	if p := after(feed.PrefetchStages); p != nil {
		w.Expect(p.feed)
	} else {
		w.Expect(nil)
	}
	if p := after(3); p != nil {
		w.Later.Add(prefetch.Elements(p.following))
		w.Later.Add(prefetch.Behind(p.conn))
	}
	if p := after(2); p != nil {
		for _, e := range p.following {
			f.server.world.Prefetch(&w.Later, uint64(e))
		}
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
	s.world.Relate()
	for _, r := range s.rules {
		r.evaluate()
	}
	s.source.Plan(f.workers)
	for _, f.capturing = range s.world.Kinds {
		f.crew.Run(len(f.capturing.Awake), captureBatch, f.capture)
	}
	s.reach(probe.Captured)
	s.world.Sweep()
	s.source.Index.Rebuild()
	s.past.Record(s.source.Frame)

	f.crew.Run(len(f.nearby), sendBatch, f.sendSome)
	s.world.EndFrame()
	if f.unsorted || s.source.Frame%sortFrames == 0 {
		f.sortPeers()
	}
}

func (f *framer) sortPeers() {
	for _, p := range f.nearby {
		if len(p.feed.Points) > 0 {
			p.place = interest.CurveIndex(p.feed.Points[0], f.server.config.ViewRadius/4)
		}
	}
	slices.SortFunc(f.nearby, func(a, b *Peer) int { return cmp.Compare(a.place, b.place) })
	f.unsorted = false
}
