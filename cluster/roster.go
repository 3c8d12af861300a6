package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/afterimage/afterimage/internal/transport/wait"
)

// A roster follows the servers' keys, and removes those that have not been renewed for their lease.
//
// Another server's silence counts only while this server's own renewals keep coming back through the watch, as
// echoes. So neither an outage nor a pause of this process looks like a death, and no two clocks are compared.
type roster struct {
	member *Member
	listed chan struct{} // closed once the first list is in
	echoed wait.Signal

	mu        sync.Mutex
	byID      map[string]*rosterEntry
	stopWatch context.CancelFunc // nil until a watch is under way
	lastEcho  time.Time
	// graceUntil is when the others have had every chance to renew.
	graceUntil time.Time
	reconnects uint64
}

type rosterEntry struct {
	memberStatus
	revision uint64
	heard    time.Time
	// placed counts the rooms that were sent to the server since its report.
	placed int
	// unconfirmed is set for a key that has turned up between two watches, until its server renews. NATS brings removed
	// keys back when it loses its newest writes, and to wait for a dead server's promise would pause a world.
	unconfirmed bool
}

func newRoster(m *Member) *roster {
	return &roster{member: m, listed: make(chan struct{}), echoed: wait.NewSignal()}
}

func (r *roster) watchLoop() {
	for ctx := r.member.ctx; ctx.Err() == nil; wait.Sleep(ctx, reconnectWait) {
		ctx, stop := context.WithCancel(ctx)
		fresh := map[string]*rosterEntry{}
		_ = r.member.store.watch(ctx, serverKeys+"*", func(update jetstream.KeyValueEntry) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.stopWatch = stop
			if update != nil {
				r.record(fresh, update)
				return
			}
			if r.byID == nil {
				close(r.listed)
			}
			r.adopt(fresh)
		}) // renewLoop reports outages
		stop()
	}
}

// adopt takes the list with which a watch begins.
func (r *roster) adopt(list map[string]*rosterEntry) {
	for id, l := range list {
		was := r.byID[id]
		l.unconfirmed = r.byID != nil && id != r.member.id && (was == nil || was.unconfirmed)
	}
	r.byID = list
}

// restartWatch is for a watch that has gone quiet, as after a restart of NATS. NATS's client is slow to notice.
func (r *roster) restartWatch() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopWatch != nil {
		r.stopWatch()
	}
}

func (r *roster) record(list map[string]*rosterEntry, update jetstream.KeyValueEntry) {
	id, now := strings.TrimPrefix(update.Key(), serverKeys), time.Now()
	l := &rosterEntry{revision: update.Revision(), heard: now}
	if update.Operation() != jetstream.KeyValuePut || json.Unmarshal(update.Value(), &l.memberStatus) != nil {
		delete(list, id)
		return
	}
	l.ID, list[id] = id, l
	if id != r.member.id {
		return
	}
	lease, reconnects := r.member.config.Lease, r.member.conn.Stats().Reconnects
	if !r.lastEcho.IsZero() && now.Sub(r.lastEcho) > lease/2 || reconnects != r.reconnects {
		r.graceUntil = now.Add(lease) // the others may take longer to come back
	}
	r.lastEcho, r.reconnects = now, reconnects
	r.echoed.Notify()
}

func (r *roster) evictLoop() {
	m := r.member
	for r.echoed.Wait(m.ctx) {
		for _, l := range r.overdue() {
			// This fails if the server has renewed after all, or another has come first.
			if m.store.remove(m.ctx, serverKeys+l.ID, l.revision) == nil {
				m.log.Warn("a server's lease has run out", "lost", l.ID, "url", l.URL)
				m.claims.orphaned.Store(true)
			}
		}
	}
}

func (r *roster) overdue() (overdue []rosterEntry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, l := range r.byID {
		if l.ID != r.member.id && min(r.lastEcho.Sub(l.heard), r.lastEcho.Sub(r.graceUntil)) > l.Lease {
			overdue = append(overdue, *l)
		}
	}
	return overdue
}

// revisionOf returns 0 for a server that the roster does not list.
func (r *roster) revisionOf(id string) uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	if l := r.byID[id]; l != nil {
		return l.revision
	}
	return 0
}

func (r *roster) servers() (servers []MemberInfo) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(r.byID)) {
		if l := r.byID[id]; !l.unconfirmed {
			servers = append(servers, l.MemberInfo)
		}
	}
	return servers
}

// builds returns that of each server, by ID.
func (r *roster) builds() map[string]string {
	r.mu.Lock()
	defer r.mu.Unlock()
	builds := map[string]string{}
	for id, l := range r.byID {
		if !l.unconfirmed {
			builds[id] = l.Build
		}
	}
	return builds
}

// place picks the least loaded server that takes rooms and is not among those to avoid. It returns "" if there is none.
func (r *roster) place(avoid []string) (id string) {
	own := &rosterEntry{memberStatus: r.member.status(), heard: time.Now()}
	r.mu.Lock()
	defer r.mu.Unlock()
	var candidates []*rosterEntry
	if own.TakesRooms {
		candidates = append(candidates, own)
	}
	for _, l := range r.byID {
		if l.ID != own.ID && l.TakesRooms && !l.unconfirmed && !slices.Contains(avoid, l.ID) {
			candidates = append(candidates, l)
		}
	}
	if len(candidates) == 0 {
		return ""
	}
	best := slices.MinFunc(candidates, func(a, b *rosterEntry) int {
		return cmp.Compare(a.load(r.lastEcho), b.load(r.lastEcho))
	})
	best.placed++
	return best.ID
}

// load counts a room as one client more. A server that is late with its renewal comes after all the others.
func (l *rosterEntry) load(now time.Time) float64 {
	load := float64(l.Clients+l.Rooms+2*l.placed) / float64(max(l.MaxClients, 1))
	if now.Sub(l.heard) > l.Lease/2 {
		load += 2
	}
	return load
}
