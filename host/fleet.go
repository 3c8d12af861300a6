package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"

	"github.com/afterimage/afterimage/internal/rooms"
	"github.com/afterimage/afterimage/internal/transport/join"
	"github.com/afterimage/afterimage/internal/transport/udp"
)

func init() {
	rooms.Listen = func(open, config any, publicURL string, route rooms.Route) (any, rooms.Desk, error) {
		rs := newRooms(open.(func(string) (Room, error)))
		rs.route = route
		if err := rs.listen(config.(Config), rs); err != nil {
			return nil, nil, err
		}
		if err := rs.publish(publicURL); err != nil {
			rs.Close()
			return nil, nil, err
		}
		return rs, desk{rs}, nil
	}
}

// publish makes sure that the server can say where it is to a client that has asked another.
func (e *endpoint) publish(publicURL string) (err error) {
	name, _, _ := net.SplitHostPort(e.config.Addr)
	if publicURL == "" && (e.config.OwnHTTP || name == "" || parseAddr(name).IsUnspecified()) {
		return errors.New("with OwnHTTP, or on every interface, the server cannot tell its own URL: set Config.URL")
	}
	publicURL = cmp.Or(publicURL, e.url)
	e.publicURL, err = url.Parse(publicURL)
	if err != nil || !isURL(publicURL, "http", "https") || e.publicURL.RawQuery != "" {
		return fmt.Errorf("Config.URL is %q, not an http or https URL without a query", publicURL)
	}
	_, err = e.offer(e.reachedBy(nil), &seat{}) // no seat has the id 0, so this token is good for nothing
	return err
}

// desk is a rooms.Desk.
type desk struct{ rooms *Rooms }

func (d desk) URL() string { return d.rooms.publicURL.String() }

func (d desk) Load() (clients, maxClients, rooms int) {
	d.rooms.mu.Lock()
	defer d.rooms.mu.Unlock()
	return d.rooms.Clients(), d.rooms.udp.MaxClients(), len(d.rooms.byName)
}

func (d desk) Vacancy() error {
	d.rooms.mu.Lock()
	defer d.rooms.mu.Unlock()
	return cmp.Or(d.rooms.checkCapacity(), d.rooms.seats.quota.check(netip.Addr{}))
}

func (d desk) Receive(r *rooms.Request) (done func(), err error) { return d.rooms.beginJoin(r.From) }

func (d desk) Authenticate(ctx context.Context, r *rooms.Request) (any, error) {
	return d.rooms.authenticate(ctx, r)
}

func (d desk) Seat(r *rooms.Request, data any, door rooms.Acceptor, cork *udp.Cork) (*join.Reply, error) {
	return d.rooms.seat(r, data, place{door, cork, func() {}})
}

func (d desk) Enter(ctx context.Context, r *rooms.Request, data any) (*join.Reply, error) {
	return d.rooms.enter(ctx, r, data)
}
