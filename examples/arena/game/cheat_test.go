package game_test

import (
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/examples/arena/game"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/uplink"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/transport/pipe"
	"github.com/afterimage/afterimage/internal/unwrap"
	"github.com/afterimage/afterimage/nettest"
)

// A cheat writes its own packets, since no Client would send these.
type cheat struct {
	*uplink.Sender
	peer *afterimage.Peer
}

func (m *match) joinCheat() cheat {
	near, far := pipe.New()
	m.Server.Accept(far, nil)
	m.run(time.Second)
	peers := slices.Collect(m.Server.Peers())
	c := cheat{uplink.NewSender(0, 1150, game.TickRate, 0), peers[len(peers)-1]}
	c.Send = near.Send
	return c
}

func (c cheat) send(sections func()) {
	c.Begin(new(link.Ack), false)
	sections()
	c.End(time.Time{})
}

func TestInputsAtTenTimesTheRateGainNothing(t *testing.T) {
	binding, err := bind.Compile[game.Stick](bind.Options{Use: schema.ForInput})
	check(t, err)
	stick := game.Stick{Move: geom.Vec2{X: 1}, Aim: geom.Vec2{X: 15}, Fire: true}
	packed, _ := binding.Marshal(nil, nil, unsafe.Pointer(&stick), nil)
	play := func(rate int) (ran float32, damage int) {
		m := newMatch(t, nettest.Perfect, 1)
		c, tick := m.joinCheat(), int64(0)
		target := m.fighters.Spawn(game.Fighter{Pos: stick.Aim, Health: game.FullHealth})
		var presses uint8
		m.afterStep = func(step *afterimage.Step) {
			for range rate {
				tick, presses = max(tick, step.Tick)+1, presses+1
				in := &uplink.Input{Tick: tick, View: float64(tick), Packed: packed}
				c.send(func() { c.Inputs(0, []*uplink.Input{in}); c.Press(presses, 0, in) })
			}
		}
		m.run(time.Second)
		victim, _ := m.fighters.Peek(target)
		check(t, c.peer.Err())
		return m.fighterOf(c.peer).Pos.X + 15, game.FullHealth - int(victim.Health)
	}
	ran, damage := play(1)
	between(t, "metres at the usual rate", ran, 3, 5)
	between(t, "damage at the usual rate", damage, 60, 80)
	cheatRan, cheatDamage := play(10)
	between(t, "metres", cheatRan, ran, ran)
	between(t, "damage", cheatDamage, damage, damage)
}

func TestWritesToWhatWasNotHandedOverGainNothing(t *testing.T) {
	m := newMatch(t, nettest.Perfect, 1)
	m.join(afterimage.ClientConfig{})
	c, seq := m.joinCheat(), int64(0)
	// It moves every entity in its view, with the right NetID and oldest baseline for each.
	moveAll := func() (moved int) {
		sender := unwrap.Peer(c.peer).Sender()
		for slot, sight := range sender.Visible {
			e, far := sight.Entity, geom.Vec2{X: 1, Y: 19}
			pos := (*geom.Vec2)(e.Value) // the first field of every type
			was := *pos
			*pos = far
			packed, _ := uplink.Pack(nil, e.For(sight.Viewer).Audience.Projection, e.Value)
			*pos, seq = was, seq+1
			name := wire.NetID{Slot: slot, Born: sender.Appearance(slot)}
			c.send(func() {
				c.State(&uplink.State{NetID: name, OldestBaseline: sender.OldestBaselineOf(slot), Seq: seq, Packed: packed})
			})
			m.run(100 * time.Millisecond)
			if *pos == far {
				moved++
			}
		}
		return moved
	}
	between(t, "entities moved", moveAll(), 0, 0)
	for e := range game.Crates.Table(m.Server).All() {
		check(t, game.Crates.Table(m.Server).Delegate(e, c.peer, nil))
	}
	m.run(time.Second)
	between(t, "entities moved once the crate is its own", moveAll(), 1, 1)
}
