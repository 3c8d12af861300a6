package cluster

import (
	"context"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/cluster/ledger"
	"github.com/afterimage/afterimage/internal/cluster/region"
	"github.com/afterimage/afterimage/internal/rooms"
	"github.com/afterimage/afterimage/internal/transport/udp"
	"github.com/afterimage/afterimage/internal/transport/wait"
	"github.com/afterimage/afterimage/internal/unwrap"
)

// routeInterval is how often a join looks again at a region that is moving.
const routeInterval = 20 * time.Millisecond

var errBetweenServers = rooms.Unavailablef("that part of the world is between servers, or cut off from them; try again shortly")

// A lobby takes a region's connections on this server. It may come before the region does.
type lobby struct {
	*region.Lobby
	cork udp.Cork
}

// route sends a join to the server that holds its region. If that is moving as planned, the join waits.
func (w *World) route(ctx context.Context, j *routedJoin) (route, error) {
	index, next, named := region.OfRoom(j.Room, w.borders().Len())
	if region.IsTicket(j.Session) {
		ticket, err := w.tickets().Open(j.Session)
		if err != nil {
			return route{}, rooms.Refusef(http.StatusConflict, "%v", err)
		}
		if j.Ticket = (&rooms.Account{Name: ticket.Account}); rooms.AccountOf(ticket.Text) == ticket.Account {
			j.Ticket.Data = ticket.Text
		}
	}
	for chosen := named && (j.Resuming() || j.forwarded); ctx.Err() == nil; wait.Sleep(ctx, routeInterval) {
		if !chosen {
			var err error
			if index, err = w.entrance(ctx, j); err != nil {
				return route{}, err
			}
		}
		j.Room = region.Room(index)
		if to, found, err := w.routeTo(ctx, j, index, next && j.Ticket != nil); found || err != nil {
			return to, err
		}
	}
	return route{}, errBetweenServers
}

// routeTo finds nothing while a region moves. next asks for the server that it is moving to.
func (w *World) routeTo(ctx context.Context, j *routedJoin, index int, next bool) (to route, found bool, err error) {
	held, own := w.heldRegion(index), w.member.id
	lease, responsive := w.ledger.Lease(index)
	successor := lease.Successor
	if held != nil {
		successor = held.successorID()
	}
	switch running := held.region(); {
	case next && successor == own && !w.member.Draining():
		return w.lobbyFor(index).route(), true, nil
	case next && successor != "" && successor != own:
		return route{server: successor, room: region.NextRoom(index)}, true, nil
	case running != nil:
		return held.admit(ctx, j, running)
	case held != nil || w.isMoving(&lease) && (!responsive || lease.Server == own || !j.Resuming()):
		return to, false, nil
	case !responsive || lease.Server == own:
		return to, false, errBetweenServers
	case next:
		return route{server: lease.Server, room: region.NextRoom(index)}, true, nil
	}
	return route{server: lease.Server, room: region.Room(index)}, true, nil
}

// isMoving includes a region that this server has just claimed.
func (w *World) isMoving(lease *ledger.Lease) bool {
	return (lease.Closing || lease.Server == w.member.id && !lease.Released) && w.ledger.Now()-lease.Time < lease.Length
}

func (h *heldRegion) admit(ctx context.Context, j *routedJoin, running *region.Region) (to route, found bool, err error) {
	// A stalled region keeps its own players, but others may have a live one to go to.
	if running.Stalled() && (!j.Resuming() || j.Ticket != nil) {
		return to, false, errBetweenServers
	}
	if !j.Resuming() {
		if h.wanted.Err() != nil {
			return to, false, nil //nolint:nilerr // the region is moving, which is no fault
		}
		if _, err := j.authenticate(ctx); err != nil || !running.Expect() {
			return to, false, err
		}
	}
	return route{target: rooms.Target{Acceptor: running, Cork: &h.lobby.cork}}, true, nil
}

func (l *lobby) route() route { return route{target: rooms.Target{Acceptor: l.Lobby, Cork: &l.cork}} }

// lobbyFor returns that of the region's next holder on this server.
func (w *World) lobbyFor(index int) *lobby {
	w.mu.Lock()
	defer w.mu.Unlock()
	if h := w.held[index]; h != nil && h.wanted.Err() == nil {
		return h.lobby
	} else if w.lobbies[index] == nil {
		w.lobbies[index] = w.newLobby()
	}
	return w.lobbies[index]
}

func (w *World) newLobby() *lobby {
	return &lobby{Lobby: region.NewLobby(w.tickets(), unwrap.Server(w.greeter))}
}

// closeLobbies ends those of the regions that are no longer coming to this server.
func (w *World) closeLobbies() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for index, l := range w.lobbies {
		if lease, _ := w.ledger.Lease(index); lease.Successor != w.member.id && w.held[index] == nil {
			l.Close()
			delete(w.lobbies, index)
		}
	}
}

// entrance returns the region in which a new player joins.
func (w *World) entrance(ctx context.Context, j *routedJoin) (int, error) {
	if w.config.Entrance != nil {
		data, err := j.authenticate(ctx)
		if err != nil {
			return 0, err
		}
		return w.borders().Find(pointOf(w.config.Entrance(data))), nil
	}
	if own := slices.DeleteFunc(w.heldRegions(), func(h *heldRegion) bool { return h.wanted.Err() != nil }); len(own) > 0 {
		return own[rand.IntN(len(own))].index, nil
	}
	moving := 0
	for index := range w.borders().Len() {
		if lease, responsive := w.ledger.Lease(index); responsive && !lease.Closing {
			return index, nil
		} else if w.isMoving(&lease) {
			moving = index
		}
	}
	return moving, nil
}
