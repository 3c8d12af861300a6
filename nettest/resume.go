package nettest

import (
	"errors"
	"time"

	"github.com/afterimage/afterimage/internal/client/redial"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// dialTrips is about how many round trips a join takes.
const dialTrips = 3

// An attempt is a player's dial, in virtual time.
type attempt struct {
	player *Player
	doneAt time.Time
}

func (p *Player) redial() redial.Attempt {
	return attempt{p, p.network.now.Add(dialTrips * p.Up.link.Profile().RoundTrip)}
}

func (a attempt) Cancel() {}

func (a attempt) Result() (link.Conn, error) {
	p, n := a.player, a.player.network
	if n.now.Before(a.doneAt) {
		return nil, nil
	}
	if p.Up.outage || p.Down.outage {
		return nil, errors.New("nettest: the server cannot be reached")
	}
	hello, err := wire.ParseHandshake(p.Client.Hello(), "client")
	if err == nil {
		_, err = n.server.Greet(p.Client.Hello())
	}
	if err != nil {
		return nil, redial.NewPermanent(err)
	}
	serverEnd, clientEnd := p.connect()
	p.serverEnd = serverEnd
	n.server.Resume(serverEnd, hello.Resume)
	return clientEnd, nil
}
