package test

import (
	"errors"
	"testing"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/nettest"
)

// A Hero has reliable fields.
type Hero struct {
	Health int32 `net:"reliable"`
	Gold   int32 `net:"reliable,owner"`
	Level  int32
}

func newShop(t *testing.T, s setup) (g *game[Hero], buy afterimage.RequestType[Note, Note]) {
	s.declare = func(schema *afterimage.Schema) { buy = afterimage.Requests[Note, Note](schema) }
	g = newGame[Hero](t, s)
	return g, buy
}

func TestReplyIsShownWithTheStateThatItCaused(t *testing.T) {
	for _, later := range []bool{false, true} {
		g, buy := newShop(t, setup{profile: nettest.Awful, entity: afterimage.EntityConfig{Interval: 2 * second}})
		e, p, answered := g.Spawn(Hero{}), g.join(), int32(0)
		buy.Handle(g.Server, func(_ *afterimage.Peer, q Note, reply func(Note, error)) {
			act := func() {
				g.edit(e).Level, g.edit(e).Health = q.N, q.N
				reply(Note{N: q.N, About: g.Spawn(Hero{})}, nil)
			}
			if later {
				g.Post(act)
			} else {
				act()
			}
		})
		for n := int32(1); n <= 30; n++ {
			check(t, buy.Ask(p.Client, Note{N: n}, 30*second, func(a Note, err error) {
				check(t, err)
				_, spawned := p.Get(a.About)
				equal(t, "on screen", []any{*p.find(e), spawned}, []any{Hero{Health: n, Level: n}, true})
				answered = a.N
			}))
			g.until(30*second, "the reply", func() bool { return answered == n })
		}
	}
}

func TestReplyWaitsForEveryEntityThatItChangedHoweverMany(t *testing.T) {
	for _, later := range []bool{false, true} {
		g, buy := newShop(t, setup{profile: nettest.Bad, entity: afterimage.EntityConfig{Interval: 2 * second}})
		var heroes []afterimage.Entity
		for range 1500 {
			heroes = append(heroes, g.Spawn(Hero{}))
		}
		p, answered := g.join(), int32(0)
		g.settle()
		buy.Handle(g.Server, func(_ *afterimage.Peer, q Note, reply func(Note, error)) {
			act := func() {
				for _, e := range heroes[:100] {
					g.Destroy(e)
				}
				heroes = heroes[100:]
				for range 100 {
					heroes = append(heroes, g.Spawn(Hero{}))
				}
				for _, e := range heroes {
					g.edit(e).Level = q.N
				}
				reply(q, nil)
			}
			if later {
				g.Post(act)
			} else {
				act()
			}
		})
		for n := int32(1); n <= 5; n++ {
			check(t, buy.Ask(p.Client, Note{N: n}, 30*second, func(a Note, err error) {
				check(t, err)
				levels := map[int32]int{}
				for _, hero := range p.All() {
					levels[hero.Level]++
				}
				equal(t, "heroes by level", levels, map[int32]int{n: 1500})
				answered = a.N
			}))
			g.until(30*second, "the reply", func() bool { return answered == n })
		}
	}
}

func TestALaterReplyWaitsForItsStateInABusyTick(t *testing.T) {
	g, buy := newShop(t, setup{profile: nettest.Clean, entity: afterimage.EntityConfig{Interval: 2 * second}})
	buyer, other, p, answered := g.Spawn(Hero{}), g.Spawn(Hero{}), g.join(), int32(0)
	buy.Handle(g.Server, func(_ *afterimage.Peer, q Note, reply func(Note, error)) {
		g.Post(func() {
			g.edit(buyer).Level = q.N
			for range 1000 {
				g.edit(other)
			}
			reply(q, nil)
		})
	})
	for n := int32(1); n <= 5; n++ {
		check(t, buy.Ask(p.Client, Note{N: n}, second, func(a Note, err error) {
			check(t, err)
			equal(t, "level", p.find(buyer).Level, n)
			answered = a.N
		}))
		g.until(second, "the reply", func() bool { return answered == n })
	}
}

func TestALaterReplyWaitsForWhatItsHandlerChanged(t *testing.T) {
	for _, profile := range []nettest.Profile{nettest.Clean, nettest.Awful} {
		g, buy := newShop(t, setup{profile: profile, entity: afterimage.EntityConfig{Interval: 2 * second}})
		buyer, p, answered := g.Spawn(Hero{}), g.join(), int32(0)
		var sold afterimage.Entity
		buy.Handle(g.Server, func(_ *afterimage.Peer, q Note, reply func(Note, error)) {
			g.edit(buyer).Level = q.N
			g.Destroy(sold)
			g.Post(func() { reply(q, nil) })
		})
		for n := int32(1); n <= 50; n++ {
			sold = g.Spawn(Hero{})
			g.until(30*second, "the spawn", func() bool { return p.Len() == 2 })
			check(t, buy.Ask(p.Client, Note{N: n}, 30*second, func(a Note, err error) {
				check(t, err)
				equal(t, "level and heroes", []int{int(p.find(buyer).Level), p.Len()}, []int{int(n), 1})
				answered = a.N
			}))
			g.until(30*second, "the reply", func() bool { return answered == n })
		}
	}
}

func TestEveryRequestEndsOnce(t *testing.T) {
	g, buy := newShop(t, setup{profile: nettest.Clean})
	p := g.join()
	var ends []error
	ask := func(n int32) error {
		return buy.Ask(p.Client, Note{N: n}, second, func(_ Note, err error) { ends = append(ends, err) })
	}
	check(t, ask(0))
	g.run(second / 2)
	var tooLate func(Note, error)
	buy.Handle(g.Server, func(_ *afterimage.Peer, q Note, reply func(Note, error)) {
		if tooLate = reply; q.N == 1 {
			reply(Note{}, errors.New("sold out"))
			reply(Note{}, nil)
		}
	})
	check(t, errors.Join(ask(1), ask(2)))
	g.run(2 * second)
	tooLate(Note{}, nil)
	g.run(second)
	equal(t, "ends", len(ends), 3)
	mentions(t, ends[0], "does not handle Note")
	mentions(t, ends[1], "sold out")
	fails(t, ends[2], afterimage.ErrTimeout)

	for range 1024 {
		check(t, ask(2))
	}
	fails(t, ask(2), afterimage.ErrQueueFull)
	p.Peer().Kick("closing time")
	g.run(second / 2)
	equal(t, "ends", len(ends), 3+1024)
	mentions(t, ends[len(ends)-1], "closing time")
}

func watchHealth(p *player[Hero]) *[]int32 {
	var seen []int32
	p.OnFrame = func() {
		for _, change := range p.Changed() {
			if change.New.Health != change.Old.Health {
				seen = append(seen, change.New.Health)
			}
		}
	}
	return &seen
}

func TestReliableFieldDeliversEveryChangeInOrder(t *testing.T) {
	for _, delegated := range []bool{false, true} {
		g := newGame[Hero](t, setup{profile: nettest.Awful, server: afterimage.ServerConfig{SendRate: 7}})
		e, p := g.Spawn(Hero{Health: -1}), g.join()
		if delegated {
			check(t, g.Delegate(e, p.Peer(), nil))
		}
		g.until(10*second, "the spawn", func() bool { return p.Len() == 1 })
		seen := watchHealth(p)
		for n := range int32(100) {
			g.edit(e).Health = n
			g.tick()
		}
		g.edit(e).Health = 100 // its last, in the tick that destroys it
		g.Destroy(e)
		g.settle()
		equal(t, "changes", *seen, upTo(101))
	}
}

func TestReliableFieldsSurviveChangesOfOwnerAndView(t *testing.T) {
	for seed := range uint64(8) {
		g := newGame[Hero](t, setup{profile: nettest.Awful, seed: seed})
		e, p := g.Spawn(Hero{}), g.join()
		for range 100 {
			hero := g.edit(e)
			switch g.random.IntN(8) {
			case 0, 1:
				g.SetOwner(e, p.Peer())
				hero.Health++
			case 2, 3:
				g.SetOwner(e, nil)
				hero.Gold++
			case 4:
				g.SetPrivate(e, g.random.IntN(4) == 0)
			}
			g.tick()
		}
		g.settle()
	}
}

func TestClientThatTakesNoFieldChangesIsDisconnected(t *testing.T) {
	g := newGame[Hero](t, setup{server: afterimage.ServerConfig{MaxQueuedBytes: 1000}})
	e, p := g.Spawn(Hero{}), g.join()
	p.Up.SetOutage(true)
	g.network.Step = func(*afterimage.Step) { g.edit(e).Health++ }
	g.run(10 * second)
	mentions(t, p.Peer().Err(), "reliable fields")
}

func TestAStepSeesAPeerJoinBeforeItsFirstRequest(t *testing.T) {
	g, buy := newShop(t, setup{})
	joined, handled := false, false
	g.network.Step = func(*afterimage.Step) {
		for range g.Joined() {
			joined = true
		}
	}
	buy.Handle(g.Server, func(*afterimage.Peer, Note, func(Note, error)) { handled = joined })
	check(t, buy.Ask(g.connect(afterimage.ClientConfig{}).Client, Note{}, 0, nil))
	g.run(11 * second)
	equal(t, "handled after the join", handled, true)
}

func TestSettlingWaitsForRequests(t *testing.T) {
	for seed := range uint64(10) {
		g, buy := newShop(t, setup{profile: nettest.Bad, seed: seed})
		p, answered := g.join(), false
		buy.Handle(g.Server, func(_ *afterimage.Peer, q Note, reply func(Note, error)) { reply(q, nil) })
		g.settle()
		check(t, buy.Ask(p.Client, Note{}, 0, func(_ Note, err error) { answered = err == nil }))
		g.settle()
		equal(t, "answered", answered, true)
	}
}
