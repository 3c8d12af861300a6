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
	f.capture = func(worker, from, to int) {
		const lookAhead = 4
		awake := f.capturing.Awake[:to]
		for i := from; i < to; i++ {
			if i+2*lookAhead < to {
				awake[i+2*lookAhead].PrefetchHot()
				f.workers[worker].Prefetch(awake[i+lookAhead])
			}
			e := awake[i]
			f.cameras[worker].Capture(s.world, e, s.source.Frame)
			f.workers[worker].CodeAhead(e)
		}
		f.workers[worker].FinishAhead()
	}
	f.sendSome = func(worker, from, to int) {
		for i := from; i < to; i++ {
			f.prefetchAfter(i, to)
			f.nearby[i].send(f.workers[worker])
		}
	}
}

// prefetchAfter has the next few peers of a batch each fetch one stage further.
func (f *framer) prefetchAfter(i, end int) {
	for stage := range feed.PrefetchStages {
		if next := i + feed.PrefetchStages - stage; next < end {
			f.nearby[next].feed.Prefetch(stage, f.server.source.Frame)
		}
	}
	if next := i + feed.PrefetchStages + 1; next < end {
		prefetch.Value(f.nearby[next])
	}
	if i+2 < end {
		prefetch.Slice(f.nearby[i+2].following)
		for _, e := range f.nearby[i+1].following {
			f.server.world.Prefetch(uint64(e))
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
