package soak

import (
	"cmp"
	"hash/crc32"
	"time"
	"unsafe"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/client/interpolate"
	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/unwrap"
	"github.com/afterimage/afterimage/nettest"
)

// A player is an honest client, with the model's account of it. It watches every packet and every sample.
type player struct {
	*nettest.Player
	game *game
	dice dice // for what it does in its own frames
	screen
	hands
	ledger

	eye       geom.Vec3
	radius    float32
	zone      string
	medium    bool
	overrides map[*thing]bool
	firstTick int64
	views     [][]view // by tick since firstTick, and by serial

	joined, left, away            bool
	dropped, dismissed, resumable bool
	outageEnds                    int64
	delayUp, delayDown            time.Duration // for the next packet
	transit                       time.Duration // the longest that a packet takes
	excused                       time.Time

	replica  *replica.Replica
	stage    *interpolate.Interpolator
	listener replica.Listener
	lastNews time.Time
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
	d := g.dice
	g.joins++
	p := &player{
		game: g, dice: newDice(g.seed, uint64(g.joins)), firstTick: g.tick + 1, radius: g.config.ViewRadius,
		overrides: map[*thing]bool{},
	}
	var err error
	p.Player, err = g.network.Join(p, pick(d, afterimage.ClientConfig{}, afterimage.ClientConfig{InputRate: 10},
		afterimage.ClientConfig{Present: true}, afterimage.ClientConfig{Delay: 250 * ms}))
	g.must(Containment, err)
	p.SetClockDrift(pick(d, 0, 0.002, -0.002, 0.02, -0.02))
	p.setProfile(drawProfile(d))
	p.Down.Intercept(p.watchDown)
	p.Up.Intercept(p.watchUp)
	p.replica, p.stage = unwrap.Client(p.Client).Replica(), unwrap.Client(p.Client).Interpolator()
	p.listener, p.replica.Listener = p.replica.Listener, p
	p.openScreen()
	g.predict(p.Client)
	p.OnFrame = func() {
		if p.joined {
			p.checkScreen()
			p.readPost()
			p.play()
			p.writePost()
		}
	}
	g.players = append(g.players, p)
}

func (p *player) admit() {
	p.joined = true
	p.Peer().LookFrom(p.eye)
	p.game.dice.nearWrap(1<<16, 1<<20, 1<<32) // unused, but the seeds that once failed depend on this draw
}

func (p *player) checkSize(payload []byte) {
	const defaultDatagram = 1150
	p.game.tally.Packets++
	if most := cmp.Or(p.game.config.MaxDatagram, defaultDatagram); len(payload) > most {
		p.game.fail(Budget, "a datagram has %d bytes, over the limit of %d", len(payload), most)
	}
}

func (p *player) watchUp(payload []byte) (delay time.Duration, drop bool) {
	p.checkSize(payload)
	delay, p.delayUp = p.delayUp, 0
	return delay, false
}

func (p *player) watchDown(payload []byte) (delay time.Duration, drop bool) {
	g := p.game
	p.checkSize(payload)
	// Summed, because the order in which peers are served is no part of what each gets.
	g.sent += crc32.ChecksumIEEE(payload)
	if isGoodbye := p.Peer() == nil || p.Peer().Err() != nil; !isGoodbye && g.config.Budget > 0 {
		p.checkRate(len(payload))
	}
	if delay, p.delayDown = p.delayDown, 0; delay > 0 {
		p.excuseUntil(g.network.Now())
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
	p.lastNews = p.game.network.Now()
}

// Sampled implements replica.Listener. It checks a sample as it is decoded, whether or not it will be shown.
func (p *player) Sampled(e *replica.Entity, frame int64) {
	p.listener.Sampled(e, frame)
	g := p.game
	actor, _ := e.User.(*interpolate.RenderedEntity)
	if actor == nil || e.Type.Index >= len(g.kinds) {
		return
	}
	k, tick := g.kinds[e.Type.Index], unwrap.Server(g.server).Source().Cadence.Tick(frame)
	var got state
	g.must(Truth, p.stage.Write(actor, &e.Samples[e.Search(frame)], unsafe.Pointer(&got)))
	p.checkSample(k, &got, tick)
	if g.tally.Samples++; k.config.Heartbeat == 0 {
		p.lastNews = g.network.Now()
	}
	sent := g.timeOf(tick)
	if age := g.network.Now().Sub(sent); !k.large && sent.After(p.excused) && age > p.transit+g.frameTime+ms {
		g.fail(Freshness, "a sample of thing %d is %v old, on a link that takes %v", got.Serial, age, p.transit)
	}
}

func (p *player) checkSample(k *kind, got *state, tick int64) {
	g, v := p.game, p.viewAt(tick, got.Serial)
	if v.verdict == hidden {
		g.fail(Secrecy, "a player was sent thing %d in tick %d, when it could not see it", got.Serial, tick-g.firstTick)
	}
	t := g.things[got.Serial]
	want := &t.history[tick-t.born]
	if name, leaked := k.difference(got, want, v); leaked {
		g.fail(Secrecy, "a player outside its audience was sent %s of thing %d", name, got.Serial)
	} else if name != "" {
		g.fail(Truth, "%s of thing %d was %.60v in tick %d, and decoded as %.60v",
			name, got.Serial, text(want, name), tick-g.firstTick, text(got, name))
	}
	for _, ref := range [...][2]afterimage.Entity{{got.Parent, want.Parent}, {got.Friend, want.Friend}} {
		if target := p.drawn[ref[0]]; target != nil && target.id != ref[1] {
			g.fail(Truth, "a reference of thing %d in tick %d names the wrong thing", got.Serial, tick-g.firstTick)
		}
	}
}
