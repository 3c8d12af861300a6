// Package audit checks one client against its server, so that a test need not know what to expect. Every sample that
// the client decodes must be what the server held in that frame, and at rest its whole screen must match.
//
// Start reading at Audit.Record for the samples, and at Audit.Differences for the screen.
package audit

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/client/interpolate"
	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/server/snapshot"
	"github.com/afterimage/afterimage/internal/unwrap"
)

// maxAge is how late a sample can be and still be checked. A later one counts as a mismatch.
const maxAge = 2 * time.Minute

// An Audit keeps its own record of what the server held in each frame, apart from the history that packets are built
// from. The server and the client may run on different goroutines.
type Audit struct {
	source       *snapshot.Source
	sender       *snapshot.Sender
	replica      *replica.Replica
	interpolator *interpolate.Interpolator
	seed         maphash.Seed

	mu          sync.Mutex
	appearances map[wire.NetID]*record
	recorded    int64 // frame
	unchecked   []sample
	checked     int64
	mismatches  int64
	first       error
}

// A record is what the server held of one appearance, up to lastFrame.
type record struct {
	id        uint64
	versions  []version
	lastFrame int64
}

type version struct {
	since  int64
	digest uint64
}

// A sample is a version as the client decoded it.
type sample struct {
	netID wire.NetID
	version
}

// New starts to audit a client, once started, against a server.
func New(server *afterimage.Server, client *afterimage.Client) *Audit {
	a := &Audit{source: unwrap.Server(server).Source(), seed: maphash.MakeSeed(), appearances: map[wire.NetID]*record{}}
	a.replica, a.interpolator = unwrap.Client(client).Replica(), unwrap.Client(client).Interpolator()
	a.replica.Listener = a
	return a
}

// Record notes what the client's peer may see. Call it after every tick, on the server's goroutine.
func (a *Audit) Record(peer *afterimage.Peer) {
	a.mu.Lock()
	defer a.mu.Unlock()
	frame := a.source.Frame
	a.sender = unwrap.Peer(peer).Sender()
	if frame == a.recorded {
		return
	}
	a.recorded = frame
	for slot, visible := range a.sender.Visible {
		if visible.Entity == nil || visible.Entity.Dead {
			continue
		}
		key := wire.NetID{Slot: slot, Born: a.sender.Appearance(slot)}
		r := a.appearances[key]
		if r == nil {
			r = &record{id: visible.Entity.ID}
			a.appearances[key] = r
		}
		kind, state := visible.Entity.Kind.Index, visible.Entity.For(visible.Viewer)
		digest := a.digest(kind, visible.Viewer, state.Audience.Layout, state.Row(state.Newest()), state.Blobs())
		r.lastFrame = frame
		if len(r.versions) == 0 || r.versions[len(r.versions)-1].digest != digest {
			r.versions = append(r.versions, version{frame, digest})
		}
	}
	if frame%256 == 0 {
		a.forget(frame - int64(a.source.Cadence.Frames(maxAge)))
	}
	a.unchecked = slices.DeleteFunc(a.unchecked, a.check)
}

func (a *Audit) forget(before int64) {
	maps.DeleteFunc(a.appearances, func(_ wire.NetID, r *record) bool {
		for len(r.versions) > 1 && r.versions[1].since < before {
			r.versions = r.versions[1:]
		}
		return r.lastFrame < before
	})
}

func (a *Audit) digest(kind int, viewer schema.Viewer, l *schema.Layout, row []int32, blobs [][]byte) uint64 {
	const prime = 1099511628211
	sum := uint64(kind)<<8 | uint64(viewer)<<1 | uint64(l.Status(row)&1)
	for _, lane := range row[:len(l.Lanes)] {
		sum = (sum*prime ^ uint64(uint32(lane))) * prime
	}
	for _, blob := range blobs {
		sum = sum*prime ^ maphash.Bytes(a.seed, blob)
	}
	return sum
}

// check judges a sample, unless its frame is still to be recorded.
func (a *Audit) check(s sample) (done bool) {
	if s.since > a.recorded {
		return false
	}
	a.checked++
	r := a.appearances[s.netID]
	if r == nil || s.since > r.lastFrame {
		a.fail(fmt.Errorf("frame %d: the client decoded slot %d, in which it could see nothing", s.since, s.netID.Slot))
		return true
	}
	i := len(r.versions) - 1
	for i > 0 && r.versions[i].since > s.since {
		i--
	}
	if r.versions[i].digest != s.digest {
		a.fail(fmt.Errorf("frame %d: the client decoded entity %d differently from the server", s.since, r.id))
	}
	return true
}

func (a *Audit) fail(err error) {
	a.mismatches++
	a.first = cmp.Or(a.first, err)
}

// Result returns how many samples were checked, how many were wrong, and the first fault.
func (a *Audit) Result() (checked, mismatches int64, first error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.checked, a.mismatches, a.first
}

// ServerID returns the server's ID for one of the client's entities on screen, or 0.
func (a *Audit) ServerID(clientID uint64) uint64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	if r := a.appearances[a.interpolator.NetIDOf(clientID)]; r != nil {
		return r.id
	}
	return 0
}

// Departed implements replica.Listener.
func (a *Audit) Departed(e *replica.Entity) { a.interpolator.Departed(e) }

// Sampled implements replica.Listener. It passes the sample on to the interpolator, and checks it.
func (a *Audit) Sampled(e *replica.Entity, frame int64) {
	a.interpolator.Sampled(e, frame)
	s := &e.Samples[e.Search(frame)]
	digest := a.digest(e.Type.Index, s.Viewer, e.Layout(s), e.Row(s), s.AppendBlobs(nil))
	a.mu.Lock()
	defer a.mu.Unlock()
	if decoded := (sample{wire.NetID{Slot: e.Slot, Born: e.Born}, version{frame, digest}}); !a.check(decoded) {
		a.unchecked = append(a.unchecked, decoded)
	}
}
