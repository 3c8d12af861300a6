package test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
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

func TestALaterReplyWaitsForWhatItsHandlerOrItsTickChanged(t *testing.T) {
	for i, profile := range []nettest.Profile{nettest.Clean, nettest.Awful, nettest.Clean, nettest.Awful} {
		g, buy := newShop(t, setup{profile: profile, entity: afterimage.EntityConfig{Interval: 2 * second}})
		buyer, p, answered := g.Spawn(Hero{}), g.join(), int32(0)
		var sold afterimage.Entity
		buy.Handle(g.Server, func(_ *afterimage.Peer, q Note, reply func(Note, error)) {
			act := func() {
				for range 100 { // more than the view holds
					g.Destroy(g.Spawn(Hero{}))
				}
				g.edit(buyer).Level = q.N
				g.Destroy(sold)
			}
			if i < 2 {
				act()
			} else {
				g.Post(act)
			}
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

// A busyShop has a crowd that its step moves through Get, and a player whose budget is a fraction of what that takes.
type busyShop struct {
	*game[Dot]
	buy       afterimage.RequestType[Note, Note]
	player    *player[Dot]
	crowd     []afterimage.Entity
	afterStep []func()
}

func newBusyShop(t *testing.T) *busyShop {
	g := new(busyShop)
	g.game = newGame[Dot](t, setup{profile: nettest.Clean, declare: func(s *afterimage.Schema) { g.buy = afterimage.Requests[Note, Note](s) }})
	for range 1000 {
		g.crowd = append(g.crowd, g.Spawn(Dot{Pos: g.somewhere(30)}))
	}
	g.player = g.join()
	g.settle()
	g.player.Peer().SetBudget(5000)
	g.network.Step = func(*afterimage.Step) {
		for _, e := range g.crowd {
			g.edit(e).Pos = g.edit(e).Pos.Add(g.somewhere(0.2))
		}
		for _, f := range g.afterStep {
			f()
		}
		g.afterStep = nil
	}
	return g
}

// askOften asks four times a second, for longer than the timeout. Each reply must come in turn, with its Tag on some of the crowd.
func (g *busyShop) askOften(timeout time.Duration, tagged int) {
	const requests = 60
	answered := int32(0)
	for n := int32(1); n <= requests; n++ {
		check(g.t, g.buy.Ask(g.player.Client, Note{N: n}, timeout, func(_ Note, err error) {
			check(g.t, err)
			shown := 0
			for _, d := range g.player.All() {
				if d.Tag >= n {
					shown++
				}
			}
			equal(g.t, "the reply and its tags", []int{int(n), shown}, []int{int(answered + 1), tagged})
			answered = n
		}))
		g.run(second / 4)
	}
	g.until(timeout, "the last reply", func() bool { return answered == requests })
}

func TestALaterReplyDoesNotWaitForWhatIsTouchedAfterIt(t *testing.T) {
	g := newBusyShop(t)
	g.buy.Handle(g.Server, func(_ *afterimage.Peer, q Note, reply func(Note, error)) {
		if q.N > 0 {
			g.Post(func() {
				g.edit(g.crowd[0]).Tag = q.N
				reply(q, nil)
			})
		}
	})
	check(t, g.buy.Ask(g.player.Client, Note{}, 0, nil)) // which stays open
	g.askOften(second/2, 1)
}

func TestRepliesThatEachWaitForACrowdDoNotPileUp(t *testing.T) {
	for _, later := range []bool{false, true} {
		g := newBusyShop(t)
		g.buy.Handle(g.Server, func(_ *afterimage.Peer, q Note, reply func(Note, error)) {
			act := func() {
				for _, e := range g.crowd {
					g.edit(e).Tag = q.N
				}
				reply(q, nil)
			}
			if later {
				g.afterStep = append(g.afterStep, act)
			} else {
				act()
			}
		})
		g.askOften(10*second, len(g.crowd))
	}
}

func TestRepliesThatWaitTheirTurnArriveBeforeAKick(t *testing.T) {
	g, answered := newBusyShop(t), 0
	g.buy.Handle(g.Server, func(_ *afterimage.Peer, q Note, reply func(Note, error)) {
		g.afterStep = append(g.afterStep, func() { reply(q, nil) })
	})
	for range 2 {
		check(t, g.buy.Ask(g.player.Client, Note{}, 0, func(_ Note, err error) {
			check(t, err)
			answered++
		}))
		g.run(second / 4)
	}
	g.player.Peer().Kick("closing time")
	g.until(5*second, "the replies", func() bool { return answered == 2 })
}

// Entities move in every tick, sleep, hide, or outgrow a datagram, while several replies are under way.
func TestEveryReplyComesWithItsStateWhateverItsEntitiesDo(t *testing.T) {
	type Parcel struct {
		Pos  geom.Vec3 `net:"position,step=0.01"`
		Tag  int32
		Data []byte `net:"len=1500"`
	}
	for seed := range uint64(60) {
		var buy afterimage.RequestType[Note, Note]
		g := newGame[Parcel](t, setup{
			seed: seed, profile: []nettest.Profile{nettest.Clean, nettest.Bad, nettest.Awful}[seed%3],
			server:  afterimage.ServerConfig{SendRate: []int{20, 7}[seed/3%2], Budget: []int{0, 4000}[seed/6%2]},
			entity:  afterimage.EntityConfig{Interval: time.Duration(seed/12%2) * second},
			declare: func(s *afterimage.Schema) { buy = afterimage.Requests[Note, Note](s) },
		})
		entities := make([]afterimage.Entity, 200)
		for i := range entities {
			entities[i] = g.Spawn(Parcel{})
		}
		p := g.join()
		g.network.Step = func(*afterimage.Step) {
			for _, e := range entities[:50] {
				g.edit(e).Pos = g.somewhere(1)
			}
			switch i := g.random.IntN(len(entities)); g.random.IntN(8) {
			case 0, 1, 2:
				g.Sleep(entities[i])
			case 3, 4:
				g.SetPrivate(entities[i], g.random.IntN(2) == 0)
			case 5:
				g.Destroy(entities[i])
				entities[i] = g.Spawn(Parcel{})
			case 6:
				g.edit(entities[i%2]).Data = g.noise(g.random.IntN(2) * 1500)
			}
		}
		tagged := map[int32][]afterimage.Entity{}
		buy.Handle(g.Server, func(_ *afterimage.Peer, q Note, reply func(Note, error)) {
			act := func() {
				for _, i := range g.random.Perm(len(entities))[:[]int{3, 150}[g.random.IntN(2)]] {
					parcel := g.edit(entities[i])
					parcel.Tag, tagged[q.N] = max(parcel.Tag, q.N), append(tagged[q.N], entities[i])
				}
				reply(q, nil)
			}
			if q.N%2 == 0 {
				g.Post(act)
			} else {
				act()
			}
		})
		answered := 0
		for n := int32(1); n <= 30; n++ {
			check(t, buy.Ask(p.Client, Note{N: n}, 30*second, func(_ Note, err error) {
				check(t, err)
				for name, parcel := range p.All() {
					if parcel.Tag < n && slices.Contains(tagged[n], p.ServerEntity(name)) {
						t.Fatalf("seed %d: reply %d came while an entity showed %d", seed, n, parcel.Tag)
					}
				}
				answered++
			}))
			g.run(time.Duration(g.random.IntN(400)) * ms)
		}
		g.until(40*second, "the replies", func() bool { return answered == 30 })
	}
}
