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
)

// joinFleet fills in the host's half of a Fleet.
func (rs *Rooms) joinFleet(fleet *rooms.Fleet) error {
	if err := rs.setPublicURL(fleet.URL); err != nil {
		return err
	}
	fleet.URL, fleet.Load = rs.publicURL.String(), rs.load
	fleet.BeginJoin, fleet.Authenticate, fleet.Seat = rs.beginJoin, rs.authenticate, rs.seatAt
	return nil
}

// setPublicURL makes sure that the server can tell its addresses to a client that has asked another server.
func (e *endpoint) setPublicURL(publicURL string) (err error) {
	name, _, _ := net.SplitHostPort(e.config.Addr)
	if publicURL == "" && (e.config.OwnHTTP || name == "" || parseAddr(name).IsUnspecified()) {
		return errors.New("with OwnHTTP, or on every interface, the server cannot tell its own URL: set Config.URL")
	}
	publicURL = cmp.Or(publicURL, e.url)
	e.publicURL, err = url.Parse(publicURL)
	if err != nil || !isURL(publicURL, "http", "https") || e.publicURL.RawQuery != "" {
		return fmt.Errorf("Config.URL is %q, not an http or https URL without a query", publicURL)
	}
	_, err = e.offer(nil, &seat{}) // no seat has the id 0, so this token is good for nothing
	return err
}

func (rs *Rooms) load() (rooms, clients, maxClients int, takesRooms bool) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return len(rs.byName), rs.Clients(), rs.udp.MaxClients(), rs.checkCapacity(netip.Addr{}) == nil
}

func (rs *Rooms) seatAt(ctx context.Context, r *rooms.Request, data any, to rooms.Target) (*join.Reply, error) {
	if to.Acceptor == nil {
		return rs.seatInRoom(ctx, r, data)
	}
	return rs.seat(r, data, to, func() {})
}
