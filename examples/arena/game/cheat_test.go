package game

import (
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/afterimage/afterimage"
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

func (r *rig) joinCheat() cheat {
	near, far := pipe.New()
	r.Server.Accept(far, nil)
	r.run(time.Second)
	peers := slices.Collect(r.Server.Peers())
	c := cheat{uplink.NewSender(0, 1150, TickRate, 0), peers[len(peers)-1]}
	c.Send = near.Send
	return c
}

func (c cheat) send(sections func()) {
	c.Begin(new(link.Ack), false)
	sections()
	c.End(time.Time{})
}

func TestInputsAtTenTimesTheRateGainNothing(t *testing.T) {
	binding, err := bind.Compile[Command](bind.Options{Use: schema.ForInput})
	check(t, err)
	packed, _ := binding.Marshal(nil, nil, unsafe.Pointer(&Command{Forward: 1, Fire: true}), nil)
	play := func(rate int) (ran float32, damage int) {
		r := onNetwork(t, nettest.Perfect)
		c, tick := r.joinCheat(), int64(0)
		_, self := r.soldierOf(c.peer)
		self.Pos = yard
		target := r.soldiers.Spawn(Soldier{Team: 1, Pos: yard.Add(geom.Vec3{Z: 9}), Health: fullHealth})
		r.run(time.Second)
		var presses uint8
		r.beforeStep = func(step *afterimage.Step) {
			for range rate {
				tick, presses = max(tick, step.Tick)+1, presses+1
				in := &uplink.Input{Tick: tick, View: float64(tick), Packed: packed}
				c.send(func() { c.Inputs(0, []*uplink.Input{in}); c.Press(presses, 0, in) })
			}
		}
		r.run(time.Second / 2)
		victim, _ := r.soldiers.Peek(target)
		check(t, c.peer.Err())
		return self.Pos.Z - yard.Z, fullHealth - int(victim.Health)
	}
	ran, damage := play(1)
	between(t, "metres at the usual rate", ran, 2, runSpeed/2)
	between(t, "damage at the usual rate", damage, 7*headDamage, 8*headDamage)
	cheatRan, cheatDamage := play(10)
	between(t, "metres", cheatRan, ran, ran)
	between(t, "damage", cheatDamage, damage, damage)
}

func TestWritesToWhatWasNotHandedOverGainNothing(t *testing.T) {
	r := onNetwork(t, nettest.Perfect)
	r.join()
	c, seq := r.joinCheat(), int64(0)
	// It moves every entity in its view, with the right NetID and oldest baseline for each.
	moveAll := func() (moved int) {
		sender := unwrap.Peer(c.peer).Sender()
		for slot, sight := range sender.Visible {
			e, far := sight.Entity, geom.Vec3{X: 1, Z: 9}
			pos := r.positionOf(afterimage.Entity(e.ID))
			if pos == nil {
				continue
			}
			was := *pos
			*pos = far
			packed, _ := uplink.Pack(nil, e.For(sight.Viewer).Audience.Projection, e.Value)
			*pos, seq = was, seq+1
			name := wire.NetID{Slot: slot, Born: sender.Appearance(slot)}
			c.send(func() {
				c.State(&uplink.State{NetID: name, OldestBaseline: sender.OldestBaselineOf(slot), Seq: seq, Packed: packed})
			})
			r.run(100 * time.Millisecond)
			if *pos == far {
				moved++
			}
		}
		return moved
	}
	between(t, "entities moved", moveAll(), 0, 0)
	check(t, r.pickups.Delegate(r.pickups.Spawn(Pickup{Kind: "ammo"}), c.peer, nil))
	r.run(time.Second)
	between(t, "entities moved once a pickup is its own", moveAll(), 1, 1)
}

func (r *rig) positionOf(e afterimage.Entity) *geom.Vec3 {
	if s, ok := r.soldiers.Get(e); ok {
		return &s.Pos
	} else if j, ok := r.jeeps.Get(e); ok {
		return &j.Pos
	} else if p, ok := r.pickups.Get(e); ok {
		return &p.Pos
	}
	return nil
}
