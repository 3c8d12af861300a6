package rooms

import (
	"context"
	"net/netip"

	"github.com/afterimage/afterimage/internal/transport/join"
)

// A Fleet ties one host.Rooms to the cluster.Member that routes its joins. Package cluster sets the first three fields
// and passes the Fleet to host.ListenRooms, which sets the rest. Errors are Refusals, unless the server is at fault.
type Fleet struct {
	// URL is where clients reach this very server. The default, which the host fills in, is the bound address.
	URL string
	// Route answers a join that has passed the origin check and the limits, but not Authenticate.
	Route func(context.Context, *Request) (*join.Reply, error)

	// Trouble, if set, says what keeps the server from playing, and whether that is so for all that it runs.
	Trouble func() (reason string, total bool)

	// Load counts rooms, and clients that hold a token at least. takesRooms is whether another room could open now.
	Load func() (rooms, clients, maxClients int, takesRooms bool)
	// BeginJoin applies the limits by address to a join from another server. Call done once it is answered.
	BeginJoin func(from netip.Addr) (done func(), err error)
	// Authenticate calls the game's function. It may spend a ticket, so call it once for a request.
	Authenticate func(context.Context, *Request) (data any, err error)
	// Seat gives a client its welcome and a token for a target. The zero Target is the request's room, which opens if
	// need be, unless the request resumes.
	Seat func(ctx context.Context, r *Request, data any, to Target) (*join.Reply, error)
}

// FleetOption is embedded in host.Config. It has nothing exported, so a game can neither see nor set it.
type FleetOption struct{ fleet *Fleet }

func (o *FleetOption) option() *FleetOption { return o }

type hostConfig interface{ option() *FleetOption }

// SetFleet makes a host.Config that of a fleet's member.
func SetFleet(config hostConfig, fleet *Fleet) { config.option().fleet = fleet }

// FleetOf returns the Fleet of a host.Config, or nil.
func FleetOf(config hostConfig) *Fleet { return config.option().fleet }
