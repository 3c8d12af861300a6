package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/rooms"
	"github.com/afterimage/afterimage/internal/transport/join"
	"github.com/afterimage/afterimage/internal/transport/wait"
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
	// SaveFile, if set, keeps the room's world while it is closed, as [Config.SaveFile] does for one server. It is loaded
	// once the room has been made. If that fails, the join is refused and the cause is logged.
	SaveFile string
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
	fleet    *rooms.Fleet // nil for a lone server

	mu        sync.Mutex
	byName    map[string]*room // from before each opens until it has closed
	unsaved   error            // the last saves that failed
	missed    atomic.Int64
	closeOnce sync.Once
}

// ListenRooms binds the sockets and starts to admit clients. Follow it with Run.
// open makes a room, or refuses its name with an error that the client is shown. Calls for different names overlap.
func ListenRooms(open func(name string) (Room, error), config Config) (*Rooms, error) {
	rs := &Rooms{endpoint: &endpoint{}, openRoom: open, fleet: rooms.FleetOf(&config), byName: map[string]*room{}}
	if open == nil && rs.fleet == nil {
		return nil, errors.New("host: ListenRooms needs a function that opens rooms")
	}
	if config.SaveFile != "" {
		return nil, errors.New("host: each room has a file of its own: set Room.SaveFile, not Config.SaveFile")
	}
	if err := rs.listen(config, rs); err != nil {
		return nil, fmt.Errorf("host: %w", err)
	}
	if rs.fleet != nil {
		if err := rs.joinFleet(rs.fleet); err != nil {
			rs.Close()
			return nil, fmt.Errorf("host: %w", err)
		}
	}
	return rs, nil
}

// Run waits until Close is called, or until ctx has ended and the players have left or had Config.DrainTimeout to do
// so. It then calls Close. A clean shutdown returns nil.
func (rs *Rooms) Run(ctx context.Context) error {
	err := rs.serve(ctx, func(ctx context.Context) { <-ctx.Done() })
	rs.Close()
	return errors.Join(err, rs.saveError())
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
// A room that calls it would wait for itself. The error includes that of any room whose world could not be saved.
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
			if wait.For(ctx, r.closed) != nil {
				rs.config.Logger.Error("a room is stuck, and was left behind", "room", r.name)
			}
		}
	})
	return errors.Join(rs.endpoint.Close(), rs.saveError())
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
		if r.stalled() {
			report.StalledRooms++
		}
	}
	if rs.fleet != nil && rs.fleet.Trouble != nil {
		report.Reason, stalled = rs.fleet.Trouble()
	}
	return stalled || len(rooms) > 0 && report.StalledRooms == len(rooms)
}

func (rs *Rooms) admit(ctx context.Context, r *rooms.Request) (*join.Reply, error) {
	if !roomName.MatchString(r.Room) {
		return nil, rooms.Refusef(http.StatusBadRequest,
			"%.80q is not a room's name, which is up to 64 ASCII letters, digits, hyphens and underscores", r.Room)
	}
	if rs.fleet != nil {
		return rs.fleet.Route(ctx, r)
	}
	data, err := rs.authenticate(ctx, r)
	if err != nil {
		return nil, err
	}
	return rs.seatInRoom(ctx, r, data)
}

func (rs *Rooms) seatInRoom(ctx context.Context, request *rooms.Request, data any) (*join.Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, roomTimeout)
	defer cancel()
	for {
		r, held, err := rs.hold(request)
		switch {
		case err != nil:
			return nil, err
		case held:
			err = rooms.Unavailablef("the room is still opening")
			if wait.For(ctx, r.opened) == nil {
				err = r.refusal
			}
			if err != nil {
				r.release()
				return nil, err
			}
			return rs.seat(request, data, rooms.Target{Acceptor: r, Cork: &r.cork}, r.release)
		case wait.For(ctx, r.closed) != nil:
			return nil, rooms.Unavailablef("the room is still closing")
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
	if err := rs.checkCapacity(request.From); err != nil {
		return nil, false, err
	}
	r = newRoom(rs, request.Room)
	rs.byName[r.name] = r
	go r.run()
	return r, true, nil
}

// checkCapacity returns why no room can open now for a client at an address, or nil. It needs rs.mu.
func (rs *Rooms) checkCapacity(from netip.Addr) error {
	switch {
	case rs.stopping():
		return rooms.Unavailablef("%v", errShutdown)
	case rs.openRoom == nil:
		return rooms.Refusef(http.StatusNotFound, "the server opens no rooms")
	case len(rs.byName) >= rs.config.MaxRooms:
		return rooms.Unavailablef("the server has too many rooms (limit %d)", rs.config.MaxRooms)
	}
	return rs.seats.quota.check(from)
}

func (rs *Rooms) forget(r *room) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	delete(rs.byName, r.name)
}
