package cluster

import (
	"context"
	"net/http"

	"github.com/afterimage/afterimage/internal/rooms"
)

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
		return route{}, rooms.Refusef(http.StatusServiceUnavailable, "the fleet is recovering; try again shortly")
	case j.Resuming():
		return route{}, nil // to be refused, once it is authenticated
	}
	if !j.forwarded || m.desk.Vacancy() != nil {
		switch server := m.roster.place(j.Visited); server {
		case "":
			return route{}, rooms.Refusef(http.StatusServiceUnavailable,
				"no server can open the room: all are full, draining or not answering")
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
