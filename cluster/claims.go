package cluster

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/internal/rooms"
	"github.com/afterimage/afterimage/internal/transport/wait"
)

const (
	// roomKeys is their prefix. It ends in a character that no name has, because a name may be empty.
	roomKeys = "room.="
	// maxConflicts bounds the tries at a key that others keep changing.
	maxConflicts = 8
	conflictWait = 10 * time.Millisecond
	// reconcileWorkers is how many keys are updated at once.
	reconcileWorkers = 16
	roomLost         = "the room has moved to another server, while this one was out of touch"
)

// claims are the rooms' keys that name this server. A key counts for as long as the server that it names is alive, so
// a room costs no renewals.
type claims struct {
	member  *Member
	changed wait.Signal
	// orphaned is set when a dead server may have left keys behind.
	orphaned atomic.Bool

	mu     sync.Mutex
	byRoom map[string]*claim // also those whose key is yet to be removed
}

type claim struct {
	room    string
	keyLock chan struct{} // holds a value while the key is being changed

	users int // joins under way, and the room itself
	held  bool
	// invalidations counts the times that the key may have been taken. verified is its value at the last write.
	invalidations, verified int
}

func newClaims(m *Member) *claims {
	return &claims{member: m, changed: wait.NewSignal(), byRoom: map[string]*claim{}}
}

// whileClaimed has each room keep its claim until it has closed.
func (cs *claims) whileClaimed(open func(string) (host.Room, error)) func(string) (host.Room, error) {
	return func(name string) (room host.Room, err error) {
		release := cs.retain(name)
		if release == nil {
			return room, rooms.Unavailablef("the room is moving; try again")
		}
		opened := false
		defer func() {
			if !opened {
				release()
			}
		}()
		if room, err = open(name); err != nil {
			return room, err
		}
		closed := room.Closed
		opened, room.Closed = true, func() {
			defer release()
			if closed != nil {
				closed()
			}
		}
		return room, nil
	}
}

// retain keeps a claim until release is called. It returns nil if the room is not this server's, and needs no NATS.
func (cs *claims) retain(room string) (release func()) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	c := cs.byRoom[room]
	if c == nil || !c.held {
		return nil
	}
	c.users++
	return func() { cs.release(c) }
}

func (cs *claims) release(c *claim) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	c.users--
	if c.users == 0 {
		c.held = false
		cs.changed.Notify()
	}
}

// acquire is retain for a room that may be free. If another server turns out to have it, it returns that one instead.
func (cs *claims) acquire(ctx context.Context, room string) (release func(), holder string, err error) {
	cs.mu.Lock()
	c := cs.byRoom[room]
	if c == nil {
		c = &claim{room: room, keyLock: make(chan struct{}, 1)}
		cs.byRoom[room] = c
	}
	c.users++
	cs.mu.Unlock()

	err = c.withKeyLock(ctx, func() (err error) {
		if !cs.state(c).held {
			holder, err = cs.write(ctx, c)
		}
		return err
	})
	if err != nil || holder != "" {
		cs.release(c)
		return nil, holder, err
	}
	return func() { cs.release(c) }, "", nil
}

func (c *claim) withKeyLock(ctx context.Context, change func() error) error {
	select {
	case c.keyLock <- struct{}{}:
		defer func() { <-c.keyLock }()
		return change()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (cs *claims) state(c *claim) claim {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return *c
}

// holder returns the other server that has a room, if one does, and the revision of the room's key.
func (cs *claims) holder(ctx context.Context, room string) (id string, revision uint64, err error) {
	m := cs.member
	found, err := m.store.read(ctx, roomKeys+room)
	id = string(found.value)
	if err != nil || id == "" || id == m.id {
		return "", found.revision, err
	}
	if alive, err := m.alive(ctx, id); !alive {
		return "", found.revision, err
	}
	return id, found.revision, nil
}

// write sets the key unless another server has the room. It does so even if the key names this server already, so that
// the compare-and-set of anyone who has read it, and then found this server dead, fails.
func (cs *claims) write(ctx context.Context, c *claim) (holder string, err error) {
	invalidations := cs.state(c).invalidations
	for range maxConflicts {
		var revision uint64
		if holder, revision, err = cs.holder(ctx, c.room); err == nil && holder == "" {
			_, err = cs.member.store.write(ctx, roomKeys+c.room, []byte(cs.member.id), revision)
		}
		if !errors.Is(err, errConflict) {
			break
		}
		wait.Sleep(ctx, conflictWait)
	}
	if err == nil {
		cs.mu.Lock()
		defer cs.mu.Unlock()
		c.held, c.verified = holder == "" && c.users > 0, invalidations
	}
	return holder, err
}

// invalidate has every claim made again, after a time in which the others may have taken this server for dead.
func (cs *claims) invalidate() {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for _, c := range cs.byRoom {
		c.invalidations++
	}
}

func (cs *claims) reconcileLoop() {
	for ctx := cs.member.ctx; cs.changed.Wait(ctx); {
		cs.reconcile(ctx)
		if cs.orphaned.Swap(false) && cs.sweep(ctx) != nil {
			cs.orphaned.Store(true)
		}
	}
}

// reconcile writes invalidated claims again, and removes the keys of closed rooms. The next renewal retries failures.
func (cs *claims) reconcile(ctx context.Context) {
	var due []*claim
	cs.mu.Lock()
	for _, c := range cs.byRoom {
		if c.users == 0 || c.held && c.verified != c.invalidations {
			due = append(due, c)
		}
	}
	cs.mu.Unlock()
	var done sync.WaitGroup
	for worker := range min(len(due), reconcileWorkers) {
		done.Go(func() {
			for i := worker; i < len(due); i += reconcileWorkers {
				if due[i].withKeyLock(ctx, func() error { return cs.reconcileClaim(ctx, due[i]) }) != nil {
					return
				}
			}
		})
	}
	done.Wait()
}

func (cs *claims) reconcileClaim(ctx context.Context, c *claim) error {
	switch now := cs.state(c); {
	case now.users == 0:
		return cs.free(ctx, c)
	case now.held:
		holder, err := cs.write(ctx, c)
		if err == nil && holder != "" {
			cs.member.log.Warn("a room has opened elsewhere, and ends here", "room", c.room, "holder", holder)
			cs.member.End(c.room, roomLost)
		}
		return err
	}
	return nil
}

func (cs *claims) free(ctx context.Context, c *claim) error {
	m := cs.member
	found, err := m.store.read(ctx, roomKeys+c.room)
	if err == nil && string(found.value) == m.id {
		err = m.store.remove(ctx, roomKeys+c.room, found.revision)
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if err == nil && c.users == 0 {
		delete(cs.byRoom, c.room)
	}
	return err
}

// sweep removes dead servers' keys. They keep nobody from a room, but would pile up.
func (cs *claims) sweep(ctx context.Context) error {
	m := cs.member
	listing, stop := context.WithTimeout(ctx, startTimeout)
	defer stop()
	var suspects []jetstream.KeyValueEntry
	_ = m.store.watch(listing, "room.*", func(update jetstream.KeyValueEntry) {
		if update == nil {
			stop()
		} else if update.Operation() == jetstream.KeyValuePut && m.roster.revisionOf(string(update.Value())) == 0 {
			suspects = append(suspects, update)
		}
	})
	if err := listing.Err(); !errors.Is(err, context.Canceled) {
		return errors.New("the rooms could not be listed")
	}
	for _, key := range suspects {
		alive, err := m.alive(ctx, string(key.Value()))
		if err == nil && !alive {
			err = m.store.remove(ctx, key.Key(), key.Revision())
		}
		if err != nil && !errors.Is(err, errConflict) {
			return err
		}
	}
	return nil
}
