package test

import (
	"maps"
	"math"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
)

// steer has a player change whatever is delegated to it, in every frame.
func steer[T any](p *player[T], change func(*T)) {
	p.OnFrame = func() {
		for _, value := range p.Delegated() {
			change(value)
		}
	}
}

func TestEntityIsHandedToAClientAndBack(t *testing.T) {
	for _, profile := range []nettest.Profile{nettest.Perfect, nettest.Awful} {
		g := newGame[Unit](t, setup{profile: profile})
		e, holder, watcher := g.Spawn(Unit{}), g.join(), g.join()
		check(t, g.Delegate(e, holder.Peer(), nil))
		equal(t, "authority", g.Authority(e) == holder.Peer(), true)
		steer(holder, func(u *Unit) { u.Pos.X, u.Tag = min(u.Pos.X+0.1, 5), 7 })
		steer(watcher, func(*Unit) { t.Fatal("the watcher was given the entity") })
		g.run(6 * second)
		equal(t, "on the server", []any{g.edit(e).Pos.X, g.edit(e).Tag}, []any{float32(5), int32(7)})
		equal(t, "for the watcher", watcher.find(e).Pos.X, 5)

		g.Reclaim(e)
		g.edit(e).Pos.X = -3
		g.run(4 * second)
		equal(t, "delegated", len(maps.Collect(holder.Delegated())), 0)
		equal(t, "on the server", g.edit(e).Pos.X, -3)
		g.settle()
	}
}

func TestJudgeAcceptsCorrectsOrRejects(t *testing.T) {
	g := newGame[Unit](t, setup{profile: nettest.Average})
	e, p := g.Spawn(Unit{}), g.join()
	check(t, g.Delegate(e, p.Peer(), func(_, proposed *Unit) bool {
		proposed.Pos.X = min(proposed.Pos.X, 10)
		return proposed.Pos.X >= 0
	}))
	g.run(second)
	for _, c := range []struct{ proposed, want float32 }{{4, 4}, {50, 10}, {-1, 10}, {2, 2}} {
		p.find(e).Pos.X = c.proposed
		g.run(second)
		equal(t, "on both ends", []float32{g.edit(e).Pos.X, p.find(e).Pos.X}, []float32{c.want, c.want})
	}
	g.edit(e).Friend = e
	g.run(second)
	equal(t, "the server's own change", p.find(e).Friend, p.nameOf(e))
}

func TestJudgeSeesOneFiniteUpdateATick(t *testing.T) {
	type ball struct{ Pos geom.Vec3 }
	g := newGame[ball](t, setup{profile: nettest.Bad})
	e, p, judged := g.Spawn(ball{}), g.join(), 0
	check(t, g.Delegate(e, p.Peer(), func(_, proposed *ball) bool {
		between(t, "height", proposed.Pos.Y, 0, 0)
		judged++
		return true
	}))
	steer(p, func(b *ball) { b.Pos.X, b.Pos.Y = b.Pos.X+1, 0 })
	g.network.Step = func(*afterimage.Step) {
		between(t, "updates in a tick", judged, 0, 1)
		judged = 0
	}
	g.run(5 * second)
	between(t, "place", g.edit(e).Pos.X, 200, 300)
	steer(p, func(b *ball) { b.Pos.Y = float32(math.NaN()) })
	g.run(second)
}

func TestFormerHoldersLatePacketsAreIgnored(t *testing.T) {
	for _, sameHolder := range []bool{false, true} {
		g := newGame[Dot](t, setup{profile: nettest.Clean})
		e, first := g.Spawn(Dot{}), g.join()
		next := map[bool]*player[Dot]{false: g.join(), true: first}[sameHolder]
		check(t, g.Delegate(e, first.Peer(), nil))
		g.run(second)
		first.Up.Intercept(func([]byte) (time.Duration, bool) { return 2 * second, false })
		first.find(e).Pos.X = 1
		g.run(200 * ms)
		first.Up.Intercept(nil)
		g.Reclaim(e)
		g.edit(e).Pos.X = 20
		check(t, g.Delegate(e, next.Peer(), nil))
		g.network.Step = func(*afterimage.Step) { equal(t, "place", g.edit(e).Pos.X, 20) }
		g.run(4 * second)
		equal(t, "on screen", []float32{first.find(e).Pos.X, next.find(e).Pos.X}, []float32{20, 20})
	}
}

func TestAuthorityEndsWithThePeerAndNeedsASmallType(t *testing.T) {
	g := newGame[Dot](t, setup{})
	e, p := g.Spawn(Dot{}), g.join()
	mentions(t, g.crates.Delegate(g.crates.Spawn(Crate{}), p.Peer(), nil), "Crate", "lower a len")
	check(t, g.Delegate(e, p.Peer(), nil))
	p.Peer().Kick("bye")
	g.run(second)
	equal(t, "exists, and reclaimed", []bool{g.Exists(e), g.Authority(e) == nil}, []bool{true, true})
	mentions(t, g.Delegate(e, p.Peer(), nil), "gone")
}
