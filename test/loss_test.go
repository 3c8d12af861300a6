package test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
)

func TestFinalValueSurvivesLosingTheLastPacketsThenTrafficEnds(t *testing.T) {
	g := newGame[Dot](t, setup{profile: nettest.Clean})
	e, p := g.Spawn(Dot{}), g.join()
	for i := range 40 {
		p.Down.SetOutage(i >= 37)
		g.edit(e).Pos.X += 0.25
		g.tick()
	}
	g.tick()
	p.Down.SetOutage(false)
	g.run(second)
	equal(t, "position", p.find(e).Pos, at(10))
	between(t, "bytes at rest", g.bytesIn(p, 5*second), 1, 5*idleBytes)
}

func TestValueThatChangesBackArrivesThoughItsAckWasLost(t *testing.T) {
	g := newGame[Unit](t, setup{profile: nettest.Clean})
	e, p := g.Spawn(Unit{Health: 1}), g.join()
	g.settle()
	p.Up.SetOutage(true)
	for _, health := range []uint8{2, 1} {
		g.edit(e).Health = health
		g.run(400 * ms)
		equal(t, "health", p.find(e).Health, health)
	}
	p.Up.SetOutage(false)
	g.settle()
}

func TestChangesArriveAfterLongIdleness(t *testing.T) {
	skipIfRacing(t)
	t.Parallel()
	g := newGame[Dot](t, setup{tickRate: 128, profile: nettest.Average})
	e, p := g.Spawn(Dot{}), g.join()
	for _, ticks := range []int32{40_000, 70_000} {
		g.run(time.Duration(ticks) * second / 128)
		g.edit(e).Tag = ticks
		g.run(second)
		equal(t, "tag", p.find(e).Tag, ticks)
	}
}

func TestLatePacketAboutAnOldEntityLeavesItsSuccessorAlone(t *testing.T) {
	for late := 100 * ms; late < second; late += 100 * ms {
		g := newGame[Unit](t, setup{profile: nettest.Clean})
		a, p := g.Spawn(Unit{Tag: 1, Health: 50}), g.join()
		events := logEvents(p)
		g.settle()
		delayNext(p.Down, late)
		g.edit(a).Ghost = true
		g.tick()
		g.Destroy(a)
		b := g.Spawn(Unit{Tag: 2})
		g.run(300 * ms)
		c := g.Spawn(Unit{Tag: 3}) // by now the short id of a is free
		g.run(2 * second)
		equal(t, "events", events.String(), "+1 x1 +2 +3 ")
		equal(t, "b", *p.find(b), Unit{Tag: 2, Rot: geom.Identity()})
		equal(t, "c", *p.find(c), Unit{Tag: 3, Rot: geom.Identity()})
		equal(t, "a stale handle works", g.Exists(a) || g.edit(a) != nil, false)
	}
}

func TestSpawnIsCompleteAndSingleThoughItsFirstPacketIsLost(t *testing.T) {
	g := newGame[Dot](t, setup{profile: nettest.Clean})
	p := g.join()
	var spawns []Dot
	p.OnFrame = func() {
		for _, d := range p.Spawned() {
			spawns = append(spawns, *d)
		}
	}
	g.settle()
	p.Down.SetOutage(true)
	g.edit(g.Spawn(Dot{Tag: 1})).Tag = 2
	g.Destroy(g.Spawn(Dot{Tag: 3}))
	g.Spawn(Dot{})
	g.tick()
	p.Down.SetOutage(false)
	g.settle()
	equal(t, "spawns", spawns, []Dot{{Tag: 2}, {}})
}

func TestNewestStateIgnoresOvertakenPackets(t *testing.T) {
	g := newGame[Dot](t, setup{})
	e, p := g.Spawn(Dot{}), g.join()
	g.settle()
	for i, late := range []time.Duration{200 * ms, 250 * ms, 0} {
		delayNext(p.Down, late)
		g.edit(e).Tag = int32(10 + i)
		g.tick()
	}
	p.OnFrame = func() {
		newest, _, _ := p.Newest(p.nameOf(e))
		equal(t, "newest tag", newest.Tag, 12)
	}
	g.run(second)
	equal(t, "tag", p.find(e).Tag, 12)
}

func TestLateJoinerEqualsAWorldThatChangedUnwatched(t *testing.T) {
	g := newGame[Dot](t, setup{profile: nettest.Bad})
	stir(g, 30, 50)
	g.run(8 * second)
	for e, d := range g.All() {
		if d.Tag%3 == 0 {
			g.Destroy(e)
		}
	}
	p := g.join()
	g.settle()
	equal(t, "entities", p.Len(), 20)
}

func TestWorldRecoversFromLongOutages(t *testing.T) {
	for _, way := range []string{"up", "down", "up and down"} {
		for _, length := range []time.Duration{2 * second, 45 * second} {
			t.Run(fmt.Sprint(way, " ", length), func(t *testing.T) {
				g := newGame[Dot](t, setup{tickRate: 30, profile: nettest.Average})
				stir(g, 8, 50)
				p := g.join()
				g.run(2 * second)
				p.Up.SetOutage(strings.Contains(way, "up"))
				p.Down.SetOutage(strings.Contains(way, "down"))
				g.run(length)
				p.Up.SetOutage(false)
				p.Down.SetOutage(false)
				e := g.Spawn(Dot{})
				g.until(1500*ms, "a spawn after the outage", func() bool { return p.find(e) != nil })
				g.run(6 * second)
				between(t, "delay", p.Client.Stats().Delay, 50*ms, 250*ms)
				between(t, "budget", p.Peer().Stats().Budget, 5000, math.MaxInt)
				g.settle()
			})
		}
	}
}
