package afterimage_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
)

var seeds = flag.Uint64("seeds", 8, "how many seeds TestRandomGamesConverge plays")

// A chaos plays at random, and keeps its own account of who may see what.
type chaos struct {
	*game[Unit]
	mediums  *afterimage.Rule[bool]
	watchers []*watcher
	things   []*thing
}

type watcher struct {
	*player[Unit]
	eye       geom.Vec3
	zone      string
	medium    bool
	overrides map[afterimage.Entity]bool
}

type thing struct {
	id              afterimage.Entity
	zone            string
	private, always bool
	owner           *watcher
	velocity        geom.Vec3
}

const chaosRadius = 30

func pick[V any](r *rand.Rand, values ...V) V { return values[r.IntN(len(values))] }

func newChaos(t *testing.T, seed uint64) *chaos {
	r := rand.New(rand.NewPCG(seed, 2))
	c := &chaos{game: newGame[Unit](t, setup{
		seed: seed, profile: nettest.Awful, tickRate: pick(r, 20, 30),
		server: afterimage.ServerConfig{
			ViewRadius: chaosRadius, SendRate: pick(r, 0, 16), MaxDatagram: pick(r, 0, 512), Budget: pick(r, 0, 3000),
			Tiers:     pick(r, nil, []afterimage.Tier{{Beyond: 15, Interval: 400 * ms}}),
			Slowdowns: pick(r, nil, []afterimage.Slowdown{{InView: 10, Factor: 3}}),
			Tolerance: pick(r, afterimage.Tolerance{}, afterimage.Tolerance{Distance: 0.2, Degrees: 5}),
		},
		entity: afterimage.EntityConfig{
			Smoothing: afterimage.Smoothing(r.IntN(3)), Heartbeat: pick(r, 0, 0, 20*second),
		},
	})}
	c.mediums = afterimage.NewRule(c.Table, func(u *Unit) bool { return u.Ghost },
		func(medium, ghost bool) bool { return medium || !ghost })
	c.addWatcher()
	c.addWatcher()
	for range 15 {
		c.addThing()
	}
	return c
}

func (c *chaos) addWatcher() {
	p := c.joinWith(afterimage.ClientConfig{Present: c.random.IntN(4) == 0})
	p.OnFrame = func() {
		drawn := map[afterimage.Entity]bool{}
		for e := range p.All() {
			drawn[p.ServerEntity(e)] = true
		}
		equal(c.t, "distinct units on screen", len(drawn), p.Len())
	}
	c.watchers = append(c.watchers, &watcher{player: p, overrides: map[afterimage.Entity]bool{}})
}

func (c *chaos) addThing() {
	x := new(thing)
	if c.random.IntN(5) == 0 {
		x.id = c.crates.Spawn(Crate{Pos: c.somewhere(30), Data: c.noise(c.random.IntN(2500))})
	} else {
		x.id = c.Spawn(Unit{Pos: c.somewhere(30)})
	}
	c.things = append(c.things, x)
}

func (c *chaos) act() {
	r := c.random
	x, w, zone, on := pick(r, c.things...), pick(r, c.watchers...), pick(r, "", "", "red", "blue"), r.IntN(3) == 0
	change := func() { c.change(x) }
	pick(r, change, change, change, change, change, c.addThing,
		func() { c.remove(func(other *thing) bool { return other == x }) },
		func() { x.velocity = c.somewhere(1) },
		func() { x.velocity = geom.Vec3{}; c.Sleep(x.id) },
		func() { x.zone = zone; c.SetZones(x.id, zone) },
		func() { x.private = on; c.SetPrivate(x.id, on) },
		func() { x.always = on; c.SetAlwaysVisible(x.id, on) },
		func() { x.owner = w; c.SetOwner(x.id, w.Peer()) },
		func() { x.owner = nil; c.SetOwner(x.id, nil) },
		func() { c.SetTeam(x.id, zone) },
		func() { c.Teleport(x.id) },
		func() { c.Server.SetInterval(x.id, pick(r, 0, second)) },
		func() { w.zone = zone; w.Peer().SetZones(zone) },
		func() { w.eye = c.somewhere(15); w.Peer().LookFrom(w.eye) },
		func() { w.medium = on; c.mediums.Assign(w.Peer(), on) },
		func() { w.overrides[x.id] = true; w.Peer().Show(x.id) },
		func() { w.overrides[x.id] = false; w.Peer().Hide(x.id) },
		func() { delete(w.overrides, x.id); w.Peer().ResetVisibility(x.id) },
		func() { c.disturb(w) },
	)()
}

func (c *chaos) change(x *thing) {
	r := c.random
	if u := c.edit(x.id); u != nil {
		u.Health, u.Ammo, u.Plan, u.Mask = uint8(r.IntN(3)), uint16(r.IntN(3)), uint8(r.IntN(3)), uint8(r.IntN(3))
		u.Friend, u.Ghost = pick(r, c.things...).id, r.IntN(5) == 0
		u.Yaw, u.Rot = r.Float32()*9, geom.AxisAngle(at(1), r.Float32()*9)
	} else if crate := c.crate(x.id); r.IntN(2) == 0 {
		crate.Data = c.noise(r.IntN(2500))
	} else {
		crate.Key = c.noise(r.IntN(1000))
	}
}

func (c *chaos) remove(doomed func(*thing) bool) {
	c.things = slices.DeleteFunc(c.things, func(x *thing) bool {
		if doomed(x) {
			c.Destroy(x.id)
		}
		return doomed(x)
	})
	if len(c.things) == 0 {
		c.addThing()
	}
}

func (c *chaos) disturb(w *watcher) {
	w.Up.SetOutage(c.random.IntN(5) == 0)
	w.Down.SetOutage(c.random.IntN(5) == 0)
	switch c.random.IntN(25) {
	case 0:
		w.Freeze(2 * second)
	case 1:
		delayNext(w.Down, 3*second)
	case 2:
		w.Peer().Kick("again")
		c.remove(func(x *thing) bool { return x.owner == w })
		c.watchers = slices.DeleteFunc(c.watchers, func(other *watcher) bool { return other == w })
		c.addWatcher()
	}
}

func (c *chaos) move() {
	for _, x := range c.things {
		if x.velocity == (geom.Vec3{}) {
			continue
		}
		if u := c.edit(x.id); u != nil {
			u.Pos = u.Pos.Add(x.velocity)
		} else {
			c.crate(x.id).Pos = c.crate(x.id).Pos.Add(x.velocity)
		}
	}
}

// maySee follows docs/visibility.md. It is unsure within rounding of the view's edge.
func (c *chaos) maySee(w *watcher, x *thing) (may, sure bool) {
	u, _ := c.Peek(x.id)
	if crate, ok := c.crates.Peek(x.id); ok {
		u.Pos = crate.Pos
	}
	if shown, overridden := w.overrides[x.id]; overridden || x.owner == w {
		return shown || !overridden, true
	}
	allowed := !x.private && (x.zone == "" || x.zone == w.zone) && (w.medium || !u.Ghost)
	beyond := u.Pos.Distance(w.eye) - chaosRadius
	return allowed && (x.always || beyond < 0), math.Abs(float64(beyond)) > 0.02
}

func (c *chaos) checkViews() {
	for _, w := range c.watchers {
		check(c.t, w.Err())
		drawn := map[afterimage.Entity]bool{}
		for e := range w.crates.All() {
			drawn[w.ServerEntity(e)] = true
		}
		for _, x := range c.things {
			if may, sure := c.maySee(w, x); sure {
				equal(c.t, fmt.Sprintf("%+v is drawn", *x), drawn[x.id] || w.find(x.id) != nil, may)
			}
		}
	}
}

func TestRandomGamesConverge(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			c := newChaos(t, seed)
			for range 300 {
				for range c.random.IntN(6) {
					c.act()
				}
				c.move()
				c.tick()
			}
			for _, w := range c.watchers {
				w.Up.SetOutage(false)
				w.Down.SetOutage(false)
			}
			c.settle()
			c.checkViews()
		})
	}
}
