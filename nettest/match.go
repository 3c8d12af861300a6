package nettest

import (
	"errors"
	"math"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/lockstep"
)

// A Match is a lockstep relay and its clients on a virtual network.
type Match struct {
	// Step, if set, runs in each of the relay's ticks.
	Step func(*afterimage.Step)

	simulation
	relay *lockstep.Relay
}

// NewMatch puts a relay on a virtual network.
func NewMatch(relay *lockstep.Relay, config Config) *Match {
	return &Match{simulation: newSimulation(config, relay.TickRate()), relay: relay}
}

// Run lets time pass. It returns each [*lockstep.Desync] that the relay finds in that time, and the error of each
// client that fails other than by being dropped, closed or sent away.
func (m *Match) Run(d time.Duration) error {
	var faults []error
	tick := func() {
		m.relay.Tick(m.now, m.Step)
		for desync := range m.relay.Desyncs() {
			faults = append(faults, desync)
		}
	}
	m.run(d, math.MaxInt, tick, func(err error) {
		if !intended(err) {
			faults = append(faults, err)
		}
	})
	return errors.Join(faults...)
}

// A MatchPlayer is a player or a spectator in a Match.
type MatchPlayer struct {
	Client *lockstep.Client
	// Up carries packets to the relay, and Down from it.
	Up, Down *Link
	// OnFrame, if set, runs after each of the client's updates, where a game would draw.
	OnFrame func()

	endpoint
	conn localConn
}

// Join connects a client that has not been started. Its peer has data as if from Authenticate.
func (m *Match) Join(client *lockstep.Client, data any) (*MatchPlayer, error) {
	if err := m.profile.validate(); err != nil {
		return nil, err
	}
	welcome, err := m.relay.Greet(client.Hello())
	if err != nil {
		return nil, err
	}
	p := &MatchPlayer{Client: client, endpoint: m.newEndpoint()}
	relayEnd, clientEnd := p.connect()
	p.Up, p.Down, p.conn = p.up, p.down, clientEnd
	if err := client.Start(clientEnd, welcome); err != nil {
		return nil, err
	}
	m.relay.Accept(relayEnd, data)
	m.schedule(&p.endpoint, client.Update, &p.OnFrame)
	return p, nil
}

// Drop breaks the connection with no disconnect packet, as a timeout would.
func (p *MatchPlayer) Drop() { p.conn.Break(ErrDropped) }
