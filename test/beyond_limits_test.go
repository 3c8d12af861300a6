package test

import (
	"testing"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/nettest"
)

func TestDelegatedEntitiesTakeTurnsWhenTheyExceedThePacketLimit(t *testing.T) {
	type Canvas struct {
		Strokes int32
		Paint   []byte `net:"len=700"`
	}
	var notes afterimage.MessageType[Note]
	g := newGame[Canvas](t, setup{profile: nettest.Clean, declare: func(s *afterimage.Schema) {
		notes = afterimage.Messages[Note](s, afterimage.MessageConfig{Sender: afterimage.FromAnyone})
	}})
	p, heard := g.join(), 0
	for range 150 {
		check(t, g.Delegate(g.Spawn(Canvas{Paint: make([]byte, 700)}), p.Peer(), nil))
	}
	g.network.Step = func(*afterimage.Step) {
		for range notes.Received(g.Server) {
			heard++
		}
	}
	g.run(2 * second)
	equal(t, "updates deferred at rest", p.Client.Stats().UpdatesDeferred, 0)
	strokes := int32(0)
	p.OnFrame = func() {
		strokes++
		for _, c := range p.Delegated() {
			c.Strokes = strokes
		}
	}
	g.run(3 * second)
	check(t, notes.Tell(p.Client, Note{}))
	g.run(second)
	for _, c := range g.All() {
		between(t, "frames by which the server is behind", strokes-c.Strokes, 0, 60)
	}
	equal(t, "messages heard, and whether updates were deferred", []any{heard, p.Client.Stats().UpdatesDeferred > 0}, []any{1, true})
}

func TestReplyWaitsForTheAskersOwnEntityHoweverManyItsHandlerTouches(t *testing.T) {
	for _, change := range []int32{0, 1} {
		g, buy := newShop(t, setup{profile: nettest.Average, entity: afterimage.EntityConfig{Interval: 2 * second}})
		p, answered := g.join(), int32(0)
		own := g.SpawnFor(p.Peer(), Hero{})
		var others []afterimage.Entity
		for range 300 {
			others = append(others, g.Spawn(Hero{}))
		}
		buy.Handle(g.Server, func(_ *afterimage.Peer, q Note, reply func(Note, error)) {
			g.edit(own).Level = q.N
			for _, e := range others {
				g.edit(e).Level += change
			}
			reply(q, nil)
		})
		first := others[0]
		g.run(3 * second)
		for n := int32(1); n <= 5; n++ {
			check(t, buy.Ask(p.Client, Note{N: n}, 30*second, func(a Note, err error) {
				check(t, err)
				equal(t, "on screen", p.find(own).Level, n)
				answered = a.N
			}))
			g.until(30*second, "the reply", func() bool { return answered == n })
			g.until(300*ms, "the others", func() bool { return p.find(first).Level == n*change })
		}
	}
}

func TestUnreliableMessagesThatFindNoRoomAreCounted(t *testing.T) {
	type Voice struct {
		Sound []byte `net:"len=800"`
	}
	var voices afterimage.MessageType[Voice]
	g := newGame[Dot](t, setup{profile: nettest.Clean, server: afterimage.ServerConfig{Budget: 50_000}, declare: func(s *afterimage.Schema) {
		voices = afterimage.Messages[Voice](s, afterimage.MessageConfig{Sender: afterimage.FromAnyone, Delivery: afterimage.Unreliable})
	}})
	p := g.join()
	var up, down int64
	g.network.Step = func(*afterimage.Step) {
		for range voices.Received(g.Server) {
			up++
		}
	}
	p.OnFrame = func() {
		for range voices.Heard(p.Client) {
			down++
		}
	}
	g.run(second)
	const sent = 500
	for range sent {
		check(t, voices.Tell(p.Client, Voice{g.noise(800)}))
		check(t, voices.Send(g.Everyone(), Voice{g.noise(800)}))
	}
	g.run(2 * second)
	between(t, "arrived", max(up, down), 1, sent-1)
	equal(t, "dropped", []int64{p.Client.Stats().MessagesDropped, p.Peer().Stats().MessagesDropped}, []int64{sent - up, sent - down})
}

func TestSpawnsBeyondThoseThatATickPredictsArriveFromTheServer(t *testing.T) {
	var deeds afterimage.InputType[Deed]
	g := newGame[Dot](t, setup{profile: nettest.Average, entity: ownerPredicts, declare: func(s *afterimage.Schema) {
		deeds = afterimage.Inputs[Deed](s)
	}})
	p := g.join()
	g.SpawnFor(p.Peer(), Dot{Tag: -1})
	step := func(s *afterimage.Step) {
		for e, dot := range g.kind.In(s).Simulated() {
			if dot.Tag < 0 && deeds.In(s).For(e).Value.Do {
				for i := range int32(100) {
					g.kind.In(s).Spawn(e, Dot{Tag: i})
				}
			}
		}
	}
	g.network.Step = step
	p.Simulate(nil)
	p.Client.PredictWorld(step, nil)
	deeds.Outbox(p.Client).Set(Deed{})
	g.run(2 * second)
	spawned := 0
	p.OnFrame = func() {
		for range p.Spawned() {
			spawned++
		}
	}
	deeds.Outbox(p.Client).Set(Deed{Do: true})
	g.run(2 * second)
	equal(t, "spawned, and in view", []int{spawned, p.Len()}, []int{100, 101})
}
