package soak

import (
	"cmp"
	"hash/crc32"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/client/interpolate"
	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/unwrap"
	"github.com/afterimage/afterimage/nettest"
)

// A player is an honest client, and the model of it. It watches every packet and every sample.
type player struct {
	*nettest.Player
	game *game
	own  *release
	rng  rng // for what it does in its own frames
	screen

	held                stick
	presses, pressesRun uint16
	down, up            [messageKinds]messageLog
	asked, answered     int

	eye        geom.Vec3
	radius     float32
	zone       string
	seesGhosts bool
	overrides  map[*entity]bool
	firstTick  int64
	relations  [][]relation // by tick since firstTick, and by serial

	joined, left, away         bool
	dropped, mayEnd, resumable bool
	outageEnds                 int64
	delayUp, delayDown         time.Duration // for the next packet
	maxTransit                 time.Duration // the longest that a packet takes
	lateUntil                  time.Time     // see allowLateUntil

	replica      *replica.Replica
	interpolator *interpolate.Interpolator
	listener     replica.Listener
	lastUpdate   time.Time
	// backlog is the bytes sent beyond the budget, as of lastSent.
	backlog  float64
	lastSent time.Time
}

func playerOf(peer *afterimage.Peer) *player {
	if peer == nil {
		return nil
	}
	p, _ := peer.Data().(*player)
	return p
}

func (p *player) present() bool { return p.joined && p.Err() == nil && p.Peer().Err() == nil }

func (g *game) join() {
	r := g.rng
	g.joins++
	p := &player{
		game: g, rng: newRNG(g.seed, uint64(g.joins)), firstTick: g.tick + 1, radius: g.config.ViewRadius,
		overrides: map[*entity]bool{}, own: g.drawRelease(newRNG(g.seed, 1<<32+uint64(g.joins))),
	}
	var err error
	p.Player, err = g.network.JoinWith(p.own.schema, p, pick(r, afterimage.ClientConfig{}, afterimage.ClientConfig{InputRate: 10},
		afterimage.ClientConfig{Present: true}, afterimage.ClientConfig{Delay: 250 * ms}))
	g.must(Containment, err)
	p.SetClockDrift(pick(r, 0, 0.002, -0.002, 0.02, -0.02))
	p.setProfile(drawProfile(r))
	p.Down.Intercept(p.interceptDown)
	p.Up.Intercept(p.interceptUp)
	p.replica, p.interpolator = unwrap.Client(p.Client).Replica(), unwrap.Client(p.Client).Interpolator()
	p.listener, p.replica.Listener = p.replica.Listener, p
	p.openScreen()
	g.predict(p.own, p.Client)
	p.OnFrame = func() {
		if p.joined {
			p.checkScreen()
			p.readMessages()
			p.giveInput()
			p.sendMessages()
		}
	}
	g.players = append(g.players, p)
}

func (p *player) onJoined() {
	p.joined = true
	p.Peer().LookFrom(p.eye)
	p.game.rng.nearWrap(1<<16, 1<<20, 1<<32) // unused, but the seeds that once failed depend on this draw
}

func (p *player) checkSize(payload []byte) {
	const defaultDatagram = 1150
	p.game.stats.Packets++
	if most := cmp.Or(p.game.config.MaxDatagram, defaultDatagram); len(payload) > most {
		p.game.fail(Budget, "a datagram has %d bytes, over the limit of %d", len(payload), most)
	}
}

func (p *player) interceptUp(payload []byte) (delay time.Duration, drop bool) {
	p.checkSize(payload)
	delay, p.delayUp = p.delayUp, 0
	return delay, false
}

func (p *player) interceptDown(payload []byte) (delay time.Duration, drop bool) {
	g := p.game
	p.checkSize(payload)
	// Summed, because the order in which peers are served is no part of what each gets.
	g.checksum += crc32.ChecksumIEEE(payload)
	if isDisconnect := p.Peer() == nil || p.Peer().Err() != nil; !isDisconnect && g.config.Budget > 0 {
		p.checkRate(len(payload))
	}
	delay, p.delayDown = p.delayDown, 0
	if delay > 0 {
		p.allowLateUntil(g.network.Now())
	}
	return delay, false
}

// checkRate is a leaky bucket, which checks every window of time at once.
func (p *player) checkRate(bytes int) {
	g, now := p.game, p.game.network.Now()
	rate, cadence := float64(g.config.Budget), unwrap.Server(g.server).Source().Cadence
	p.backlog, p.lastSent = max(p.backlog-rate*now.Sub(p.lastSent).Seconds(), 0), now
	if interval := cadence.Duration(float64(cadence.LongestGap())); p.backlog > rate*interval.Seconds()+1 {
		g.fail(Budget, "a datagram was sent with the budget %.0f bytes overdrawn", p.backlog-rate*interval.Seconds())
	}
	p.backlog += float64(bytes)
}

// Departed implements replica.Listener.
func (p *player) Departed(e *replica.Entity) {
	p.listener.Departed(e)
	p.lastUpdate = p.game.network.Now()
}

// Sampled implements replica.Listener. It checks a sample as it is decoded, whether or not it will be shown.
func (p *player) Sampled(e *replica.Entity, frame int64) {
	p.listener.Sampled(e, frame)
	g := p.game
	rendered, _ := e.User.(*interpolate.RenderedEntity)
	if rendered == nil || e.Type.Index >= len(g.types) {
		return
	}
	k, tick := g.types[e.Type.Index], unwrap.Server(g.server).Source().Cadence.Tick(frame)
	value := p.interpolator.Views[k.number].Binding.New(1) // which has room for the fields that the client lacks
	g.must(Truth, p.interpolator.WriteSample(rendered, &e.Samples[e.Search(frame)], value))
	got := (*state)(value)
	p.checkSample(k, got, tick)
	g.stats.Samples++
	if k.config.Heartbeat == 0 {
		p.lastUpdate = g.network.Now()
	}
	sent := g.timeOf(tick)
	if age := g.network.Now().Sub(sent); !k.large && sent.After(p.lateUntil) && age > p.maxTransit+g.extraTransit+g.frameTime+ms {
		g.fail(Freshness, "a sample of entity %d is %v old, on a link that takes %v", got.Serial, age, p.maxTransit)
	}
}

func (p *player) checkSample(k *entityType, got *state, tick int64) {
	g, v := p.game, p.relationAt(tick, got.Serial)
	if v.visibility == hidden {
		g.fail(Secrecy, "a player was sent entity %d in tick %d, when it could not see it", got.Serial, tick-g.firstTick)
	}
	ent := g.entities[got.Serial]
	want := &ent.history[tick-ent.born]
	if name, leaked := difference(p.own.fields[k.number], got, want, v); leaked {
		g.fail(Secrecy, "a player outside its audience was sent %s of entity %d", name, got.Serial)
	} else if name != "" {
		g.fail(Truth, "%s of entity %d was %s in tick %d, and decoded as %s",
			name, got.Serial, fieldText(want, name), tick-g.firstTick, fieldText(got, name))
	}
	for _, ref := range [...][2]afterimage.Entity{{got.Parent, want.Parent}, {got.Friend, want.Friend}} {
		if target := p.drawn[ref[0]]; target != nil && target.id != ref[1] {
			g.fail(Truth, "a reference of entity %d in tick %d names the wrong entity", got.Serial, tick-g.firstTick)
		}
	}
}
