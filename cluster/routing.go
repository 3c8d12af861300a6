package cluster

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/rooms"
	"github.com/afterimage/afterimage/internal/transport/join"
)

const (
	// joinTimeout limits a join over all the servers that it visits, and maxHops their number.
	joinTimeout = 15 * time.Second
	maxHops     = 16
)

// A router decides where a join goes. It runs on the server that the client asked, and then on each one that it names,
// with the room that it names. Calls overlap. Its error should be from rooms.Refusef.
type router func(context.Context, *routedJoin) (route, error)

// A route leads to another server, or else to a target, or else to the room of the join's name on this server.
type route struct {
	server, room string
	target       rooms.Target
	// release, if set, is called once the join has been answered here.
	release func()
}

// A routedJoin is a join on its way through the fleet.
type routedJoin struct {
	rooms.Request
	// Visited are the servers that the join has been sent to.
	Visited []string `json:"visited"`

	// forwarded is set if a router has named this server and room, and not the client.
	forwarded bool

	member        *Member
	authenticated bool
	data          any
	refusal       error
}

// authenticate runs the game's Authenticate, at most once each time the join reaches a server. A router needs it only
// to see the data: no join is seated without it.
func (j *routedJoin) authenticate(ctx context.Context) (data any, err error) {
	if !j.authenticated {
		j.data, j.refusal = j.member.fleet.Authenticate(ctx, &j.Request)
		j.authenticated = true
	}
	return j.data, j.refusal
}

// A joinResult is one server's answer to a join: a reply, a refusal, or where to ask next.
type joinResult struct {
	Reply   *join.Reply    `json:"reply,omitempty"`
	Refusal *rooms.Refusal `json:"refusal,omitempty"`
	Server  string         `json:"server,omitempty"`
	Room    string         `json:"room,omitempty"`
}

// serveJoin follows a client's join from server to server. They do not pass it on themselves, so it cannot circle.
func (m *Member) serveJoin(ctx context.Context, request *rooms.Request) (*join.Reply, error) {
	m.joins.Add(1)
	defer m.joins.Add(-1)
	ctx, cancel := context.WithTimeout(ctx, joinTimeout)
	defer cancel()
	if err := m.waitUntilStarted(ctx); err != nil {
		return nil, err
	}
	j, next := &routedJoin{Request: *request, member: m}, m.id
	var silent []string
	for range maxHops {
		result, err := m.forward(ctx, next, j)
		switch {
		case errors.Is(err, errSilent):
			silent, next, j.Room, j.forwarded = append(silent, next), m.id, request.Room, false
			continue
		case err != nil:
			return nil, err
		case result.Refusal != nil:
			return nil, result.Refusal
		case result.Reply != nil:
			return result.Reply, nil
		case slices.Contains(silent, result.Server):
			return nil, errSilentRefusal
		}
		next, j.Room, j.Visited, j.forwarded = result.Server, result.Room, append(j.Visited, result.Server), true
	}
	return nil, rooms.Unavailablef("no server would take the join; try again shortly")
}

func (m *Member) waitUntilStarted(ctx context.Context) error {
	select {
	case <-m.started:
		return nil
	case <-ctx.Done():
	case <-m.ctx.Done():
	}
	return rooms.Unavailablef("the server has not joined its fleet")
}

func (m *Member) answer(ctx context.Context, j *routedJoin) (result joinResult, err error) {
	to, err := m.router(ctx, j)
	if to.release != nil {
		defer to.release()
	}
	if err != nil || to.server != "" {
		return joinResult{Server: to.server, Room: to.room}, err
	}
	data, err := j.authenticate(ctx)
	if err == nil {
		result.Reply, err = m.fleet.Seat(ctx, &j.Request, data, to.target)
	}
	return result, err
}

// refuseWithoutNATS is the refusal for a join that needs NATS while NATS does not answer.
func (m *Member) refuseWithoutNATS(cause error) error {
	m.log.Debug("a join needs NATS", "error", cause)
	return rooms.Unavailablef(
		"this server is cut off from its fleet, and admits only to its own running rooms; try again shortly")
}

// routeToRoom is the router for rooms that open on demand. It claims a room before the join is authenticated, so that
// Authenticate runs once, on the server that has won, and may spend a ticket.
func (m *Member) routeToRoom(ctx context.Context, j *routedJoin) (route, error) {
	if release := m.claims.retain(j.Room); release != nil {
		return route{release: release}, nil
	}
	holder, _, err := m.claims.holder(ctx, j.Room)
	switch {
	case err != nil:
		return route{}, m.refuseWithoutNATS(err)
	case holder != "":
		return route{server: holder, room: j.Room}, nil
	case m.recovering():
		return route{}, rooms.Unavailablef("the fleet is recovering; try again shortly")
	case j.Resuming():
		return route{}, nil // to be refused, once it is authenticated
	}
	if !j.forwarded || !m.status().TakesRooms {
		switch server := m.roster.place(j.Visited); server {
		case "":
			return route{}, rooms.Unavailablef("no server can open the room: all are full, draining or not answering")
		case m.id:
		default:
			return route{server: server, room: j.Room}, nil
		}
	}
	release, holder, err := m.claims.acquire(ctx, j.Room)
	if err != nil {
		return route{}, m.refuseWithoutNATS(err)
	}
	return route{server: holder, room: j.Room, release: release}, nil
}
