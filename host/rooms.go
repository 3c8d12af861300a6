package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/rooms"
	"github.com/afterimage/afterimage/internal/transport/join"
)

// roomTimeout is how long a join waits for its room to open, and Close for the rooms to close.
const roomTimeout = 10 * time.Second

// roomName keeps names safe to use in file names, URLs, logs and keys.
var roomName = regexp.MustCompile(`^[A-Za-z0-9_-]{0,64}$`)

// A Room is one game among many. Its functions run on a goroutine of its own, as does the one that opened it.
type Room struct {
	// Server must be new, and no other room's.
	Server Server
	// Step, if set, runs in every tick, and in a last one when the room closes, unless it has panicked.
	Step func(*afterimage.Step)
	// Closed, if set, runs last, even after a panic. No room of the same name opens until it has returned.
	Closed func()
}

// Rooms runs many independent servers behind one port. A client names its room in the URL, as in
// "http://localhost:7777?room=red". A name is up to 64 ASCII letters, digits, hyphens and underscores, and empty if
// the URL has none.
//
// A room opens at the first join that passes Config.Authenticate. It closes once nobody is connected to it, holds a
// token for it, or may resume in it. A panic ends only that room: the stack is logged, and its players are told.
type Rooms struct {
	*endpoint
	openRoom func(name string) (Room, error)
	route    rooms.Route

	mu          sync.Mutex
	byName      map[string]*room // from before each opens until it has closed
	missed      atomic.Int64
	closeOnce sync.Once
}

// ListenRooms binds the sockets and starts to admit clients. Follow it with Run.
// open makes a room, or refuses its name with an error that the client is shown. Calls for different names overlap.
func ListenRooms(open func(name string) (Room, error), config Config) (*Rooms, error) {
	if open == nil {
		return nil, errors.New("host: ListenRooms needs a function that opens rooms")
	}
	rs := newRooms(open)
	rs.route = rs.routeHere
	if err := rs.listen(config, rs); err != nil {
		return nil, fmt.Errorf("host: %w", err)
	}
	return rs, nil
}

func newRooms(open func(name string) (Room, error)) *Rooms {
	return &Rooms{endpoint: &endpoint{}, openRoom: open, byName: map[string]*room{}}
}

// Run waits until Close is called, or until ctx has ended and the players have left or had Config.DrainTimeout to do
// so. It then calls Close. A clean shutdown returns nil.
func (rs *Rooms) Run(ctx context.Context) error {
	defer rs.Close()
	return rs.serve(ctx, func(ctx context.Context) { <-ctx.Done() })
}

// Names returns those of the rooms, sorted, including any that is opening or closing. Any goroutine may call it.
func (rs *Rooms) Names() []string {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return slices.Sorted(maps.Keys(rs.byName))
}

// MissedTicks returns the sum of [Pacer.Missed] over all the rooms there have been. Any goroutine may call it.
func (rs *Rooms) MissedTicks() int64 { return rs.missed.Load() }

// End has a room close after its current tick, and tells its players the reason. The next join opens a new room of
// that name. Use it in place of closing a room's server. Any goroutine may call it.
func (rs *Rooms) End(name, reason string) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if r := rs.byName[name]; r != nil {
		r.end(errors.New(cmp.Or(reason, errRoomClosed.Error())))
	}
}

// Close ends every room, waits up to 10 s for their last ticks, and releases the sockets. Further calls do nothing.
// A room that calls it would wait for itself.
func (rs *Rooms) Close() error {
	rs.closeOnce.Do(func() {
		rs.stopAdmitting()
		ctx, cancel := context.WithTimeout(context.Background(), roomTimeout)
		defer cancel()
		rooms := rs.all()
		for _, r := range rooms {
			r.end(errShutdown)
		}
		for _, r := range rooms {
			if waitFor(ctx, r.closed) != nil {
				rs.config.Logger.Error("a room is stuck, and was left behind", "room", r.name)
			}
		}
	})
	return rs.endpoint.Close()
}

func (rs *Rooms) all() []*room {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return slices.Collect(maps.Values(rs.byName))
}

// checkHealth calls the server stalled only if every room is: a restart for the sake of one would end the others too.
func (rs *Rooms) checkHealth(report *health) (stalled bool) {
	rooms := rs.all()
	report.Rooms = new(len(rooms))
	for _, r := range rooms {
		if isStalled(r.lastTick.Load()) {
			report.StalledRooms++
		}
	}
	return len(rooms) > 0 && report.StalledRooms == len(rooms)
}

func (rs *Rooms) admit(ctx context.Context, r *rooms.Request) (*join.Reply, error) {
	if !roomName.MatchString(r.Room) {
		return nil, rooms.Refusef(http.StatusBadRequest,
			"%.80q is not a room's name, which is up to 64 ASCII letters, digits, hyphens and underscores", r.Room)
	}
	return rs.route(ctx, r)
}

func (rs *Rooms) routeHere(ctx context.Context, r *rooms.Request) (*join.Reply, error) {
	data, err := rs.authenticate(ctx, r)
	if err != nil {
		return nil, err
	}
	return rs.enter(ctx, r, data)
}

func (rs *Rooms) enter(ctx context.Context, request *rooms.Request, data any) (*join.Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, roomTimeout)
	defer cancel()
	for {
		r, held, err := rs.hold(request)
		switch {
		case err != nil:
			return nil, err
		case held:
			if err := r.waitUntilOpen(ctx); err != nil {
				r.release()
				return nil, err
			}
			return rs.seat(request, data, place{r, &r.cork, r.release})
		case waitFor(ctx, r.closed) != nil:
			return nil, rooms.Refusef(http.StatusServiceUnavailable, "the room is still closing")
		}
	}
}

// hold finds or starts a request's room, and keeps it from closing as empty. It cannot hold one that is closing.
func (rs *Rooms) hold(request *rooms.Request) (r *room, held bool, err error) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if r = rs.byName[request.Room]; r != nil {
		return r, r.hold(), nil
	}
	if request.Resuming() {
		return nil, false, rooms.Refusef(http.StatusConflict, "the room has closed; join again")
	}
	if err := cmp.Or(rs.checkCapacity(), rs.seats.quota.check(request.From)); err != nil {
		return nil, false, err
	}
	r = newRoom(rs, request.Room)
	rs.byName[r.name] = r
	go r.run()
	return r, true, nil
}

// checkCapacity needs rs.mu.
func (rs *Rooms) checkCapacity() error {
	switch {
	case rs.admitting.Err() != nil || rs.Draining():
		return rooms.Refusef(http.StatusServiceUnavailable, "%v", errShutdown)
	case rs.openRoom == nil:
		return rooms.Refusef(http.StatusNotFound, "the server opens no rooms")
	case len(rs.byName) >= rs.config.MaxRooms:
		return rooms.Refusef(http.StatusServiceUnavailable,
			"the server has too many rooms (limit %d)", rs.config.MaxRooms)
	}
	return nil
}

func (rs *Rooms) forget(r *room) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	delete(rs.byName, r.name)
}

// waitFor returns nil if done is closed, even if ctx has ended too.
func waitFor(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
	case <-ctx.Done():
	}
	select {
	case <-done:
		return nil
	default:
		return ctx.Err()
	}
}
