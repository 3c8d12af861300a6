package nettest

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/transport/netsim"
	"github.com/afterimage/afterimage/lockstep"
)

// A Match is a lockstep relay and its clients on a virtual network.
type Match struct {
	// Step, if set, runs in each of the relay's ticks.
	Step func(*afterimage.Step)

	relay   *lockstep.Relay
	profile Profile
	frame   time.Duration
	random  *rand.Rand
	members []*MatchPlayer
	frames  frameQueue

	start, now time.Time
	ticks      int64
}

// NewMatch puts a relay on a virtual network.
func NewMatch(relay *lockstep.Relay, config Config) *Match {
	start := time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
	return &Match{
		relay: relay, profile: config.Profile, frame: time.Second / time.Duration(cmp.Or(max(config.FrameRate, 0), 60)),
		random: rand.New(rand.NewPCG(config.Seed, 0)), start: start, now: start,
	}
}

// Now returns the virtual time.
func (m *Match) Now() time.Time { return m.now }

// Run lets time pass. It returns each [*lockstep.Desync] that the relay finds in that time, and the error of each
// client that fails other than by being dropped, closed or sent away.
func (m *Match) Run(d time.Duration) error {
	var faults []error
	for end := m.now.Add(d); ; {
		nextTick := m.start.Add(time.Duration(m.ticks+1) * time.Second / time.Duration(m.relay.TickRate()))
		timer, next := m.frames.next(nextTick)
		if next.After(end) {
			m.now = end
			return errors.Join(faults...)
		}
		if m.now = next; timer == nil {
			faults = append(faults, m.tick()...)
		} else if err := m.members[timer.number].update(); err != nil {
			faults = append(faults, err)
		}
	}
}

func (m *Match) tick() (desyncs []error) {
	m.ticks++
	m.relay.Tick(m.now, m.Step)
	for desync := range m.relay.Desyncs() {
		desyncs = append(desyncs, desync)
	}
	return desyncs
}

// A MatchPlayer is a player or a spectator in a Match.
type MatchPlayer struct {
	Client *lockstep.Client
	// Up carries packets to the relay, and Down from it.
	Up, Down *Link
	// OnFrame, if set, runs after each of the client's updates, where a game would draw.
	OnFrame func()

	match *Match
	conn  memberConn
	err   error

	timer *frameTimer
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
	newLink := func() *Link { return &Link{link: netsim.NewLink(netsim.Profile(m.profile), m.random.Uint64())} }
	p := &MatchPlayer{Client: client, Up: newLink(), Down: newLink(), match: m}
	firstFrame := m.now.Add(1 + time.Duration(m.random.Int64N(int64(m.frame))))
	relayEnd, clientEnd := netsim.Connect(&m.now, p.Up.link, p.Down.link)
	p.conn = memberConn{Conn: clientEnd, since: m.now}
	if err := client.Start(&p.conn, welcome); err != nil {
		return nil, err
	}
	m.relay.Accept(relayEnd, data)
	m.members, p.timer = append(m.members, p), m.frames.add(firstFrame)
	return p, nil
}

// update runs a frame, and returns an error that no one intended.
func (p *MatchPlayer) update() error {
	p.timer.delay(p.match.frame)
	if p.err = p.Client.Update(p.conn.local(p.match.now)); p.err != nil {
		p.timer.stop()
	}
	switch {
	case p.err == nil && p.OnFrame != nil:
		p.OnFrame()
	case p.err != nil && !intended(p.err):
		return p.err
	}
	return nil
}

func intended(err error) bool {
	_, told := errors.AsType[*afterimage.DisconnectError](err)
	return told || errors.Is(err, ErrDropped) || errors.Is(err, netsim.ErrClosed)
}

// Err returns what the client's last update returned.
func (p *MatchPlayer) Err() error { return p.err }

// SetProfile changes the network between this member and the relay, both ways.
func (p *MatchPlayer) SetProfile(profile Profile) error {
	return errors.Join(p.Up.SetProfile(profile), p.Down.SetProfile(profile))
}

// Freeze has the client skip its updates for a while, as in a long hitch.
func (p *MatchPlayer) Freeze(d time.Duration) { p.timer.delay(max(d, 0)) }

// SetClockDrift makes the client's clock run fast by a share, or slow if that is negative. Call it right after Join.
func (p *MatchPlayer) SetClockDrift(share float64) { p.conn.drift = share }

// Drop breaks the connection with no goodbye, as a timeout would.
func (p *MatchPlayer) Drop() { p.conn.Break(ErrDropped) }

// A memberConn stamps arrivals by the member's own clock.
type memberConn struct {
	*netsim.Conn
	since time.Time
	drift float64
}

func (c *memberConn) local(t time.Time) time.Time {
	return t.Add(time.Duration(float64(t.Sub(c.since)) * c.drift))
}

func (c *memberConn) Receive() (payload []byte, arrived time.Time, err error) {
	if payload, arrived, err = c.Conn.Receive(); payload != nil {
		arrived = c.local(arrived)
	}
	return payload, arrived, err
}
