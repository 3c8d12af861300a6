// Package audit checks one client against its server: every sample that it decodes, and its whole world at rest.
package audit

import (
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/afterimage/afterimage"

	"github.com/afterimage/afterimage/internal/client/interpolate"
	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/server/snapshot"
	"github.com/afterimage/afterimage/internal/unwrap"
)

// memory is how late a sample can be and still be checked. A later one counts as a mismatch.
const memory = 2 * time.Minute

// An Audit keeps its own record of what the server held in each frame, apart from the history that packets are built
// from. The server and the client may run on different goroutines.
type Audit struct {
	source  *snapshot.Source
	sender  *snapshot.Sender
	replica *replica.Replica
	stage   *interpolate.Interpolator
	seed    maphash.Seed

	mu          sync.Mutex
	appearances map[appearance]*record
	recorded    int64 // frame
	unchecked   []sighting
	checked     int64
	mismatches  int64
	first       error
}

type appearance struct {
	slot int
	born int64
}

type record struct {
	id        uint64
	versions  []version
	lastFrame int64
}

type version struct {
	since  int64
	digest uint64
}

type sighting struct {
	appearance
	version
}

// New starts to audit a client, once started, against a server.
func New(server *afterimage.Server, client *afterimage.Client) *Audit {
	a := &Audit{source: unwrap.Server(server).Source(), seed: maphash.MakeSeed(), appearances: map[appearance]*record{}}
	a.replica, a.stage = unwrap.Client(client).Replica(), unwrap.Client(client).Interpolator()
	a.replica.Listener = listener{a}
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
	for slot, sight := range a.sender.Visible {
		if sight.Entity == nil || sight.Entity.Dead {
			continue
		}
		key := appearance{slot, a.sender.Appearance(slot)}
		r := a.appearances[key]
		if r == nil {
			r = &record{id: sight.Entity.ID}
			a.appearances[key] = r
		}
		c := sight.Entity.For(sight.Viewer)
		digest := a.digest(sight.Entity.Kind.Index, sight.Viewer, c.Layout.Layout, c.Row(c.Newest()), c.Blobs())
		if r.lastFrame = frame; len(r.versions) == 0 || r.versions[len(r.versions)-1].digest != digest {
			r.versions = append(r.versions, version{frame, digest})
		}
	}
	if frame%256 == 0 {
		a.forget(frame - int64(a.source.Cadence.Frames(memory)))
	}
	a.unchecked = slices.DeleteFunc(a.unchecked, a.check)
}

func (a *Audit) forget(before int64) {
	maps.DeleteFunc(a.appearances, func(_ appearance, r *record) bool {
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
func (a *Audit) check(s sighting) (done bool) {
	if s.since > a.recorded {
		return false
	}
	a.checked++
	r := a.appearances[s.appearance]
	if r == nil || s.since > r.lastFrame {
		a.fail(fmt.Errorf("frame %d: the client decoded slot %d, in which it could see nothing", s.since, s.slot))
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
	if a.mismatches++; a.first == nil {
		a.first = err
	}
}

// Result returns how many samples were checked, how many were wrong, and the first fault.
func (a *Audit) Result() (checked, mismatches int64, first error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.checked, a.mismatches, a.first
}

// ServerID returns the server's name for one of the client's entities on screen, or 0.
func (a *Audit) ServerID(clientID uint64) uint64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	if actor := a.stage.Find(clientID); actor != nil {
		if r := a.appearances[appearance{actor.Slot, actor.Born}]; r != nil {
			return r.id
		}
	}
	return 0
}

// A listener stands between the replica and the stage.
type listener struct{ *Audit }

func (l listener) Departed(e *replica.Entity) { l.stage.Departed(e) }

func (l listener) Sampled(e *replica.Entity, frame int64) {
	l.stage.Sampled(e, frame)
	s := &e.Samples[e.Search(frame)]
	digest := l.digest(e.Type.Index, s.Viewer, e.Layout(s), e.Row(s), s.AppendBlobs(nil))
	l.mu.Lock()
	defer l.mu.Unlock()
	if seen := (sighting{appearance{e.Slot, e.Born}, version{frame, digest}}); !l.check(seen) {
		l.unchecked = append(l.unchecked, seen)
	}
}
