package game

import (
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
)

// yard is in the first rows of the level, which have no blocks, jeeps or pickups.
var yard = geom.Vec3{X: 50, Z: 5}

func (r *rig) place(g guest, pos geom.Vec3) *Soldier {
	e, s := r.soldierOf(g.link.Peer())
	s.Pos = pos
	r.Server.Teleport(e)
	r.run(time.Second)
	return s
}

func TestBotsPlayIntoTheNextRound(t *testing.T) {
	r, frames := onNetwork(t, nettest.Bad), map[string]int{}
	var guests []guest
	for seed := range uint64(12) {
		guests = append(guests, r.addBot(seed, func(b *Bot, _ *nettest.Player) {
			frames["kill"] += len(slices.Collect(Kills.Heard(b.Client)))
			frames["chat"] += len(slices.Collect(Chat.Heard(b.Client)))
			frames["blast"] += len(slices.Collect(Blasts.Heard(b.Client)))
			frames["kill-cam"] += Soldiers.View(b.Screen()).Len() * count(b.Screen() != b.Client)
			for range Jeeps.View(b.Client).Owned() {
				frames["driving"]++
			}
		}))
	}
	r.run(10 * time.Second)
	guests[0].link.Drop()
	r.run(15 * time.Second)
	check(t, guests[11].Client.Close())
	guests[11].link.OnFrame = nil
	r.run(time.Second)
	between(t, "jeeps", r.jeeps.Len(), jeepCount, jeepCount)
	kills := func(c *afterimage.Client) (sum uint16) {
		for _, score := range Scores.View(c).All() {
			sum += score.Kills
		}
		return sum
	}
	before := kills(guests[0].Client)
	r.rounds.Single().EndsAt = 0
	r.run(2 * time.Second)
	for _, what := range []string{"kill", "chat", "blast", "kill-cam", "driving"} {
		between(t, what, frames[what], 1, 1<<30)
	}
	for _, g := range guests[:11] {
		round, _ := Rounds.View(g.Client).Single()
		between(t, "round", round.Number, 2, 2)
		between(t, "scores", Scores.View(g.Client).Len(), 11, 11)
		between(t, "kills kept", kills(g.Client), max(before, 1), before+3)
	}
	between(t, "faults", r.Server.Faults(), 0, 0)
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

func TestPickupAndBoardingShowAtOnce(t *testing.T) {
	r := onNetwork(t, nettest.Clean)
	g := r.join()
	r.place(g, yard).Health = 10
	r.pickups.Spawn(Pickup{Pos: yard.Add(geom.Vec3{Z: 3}), Kind: "medkit"})
	r.jeeps.Spawn(Jeep{Pos: yard.Add(geom.Vec3{X: 2, Z: 3})})
	r.run(time.Second)
	_, drawn := g.Soldier()
	_, actual := r.soldierOf(g.link.Peer())
	pickups, corrections := Pickups.View(g.Client).Len(), g.Client.Stats().Corrections
	g.Steer(Command{Forward: 1})
	for i := 0; i < TickRate && drawn.Health < fullHealth; i++ {
		check(t, r.network.Tick())
	}
	between(t, "the server's health when the client has healed", actual.Health, 10, 10)
	between(t, "pickups drawn", Pickups.View(g.Client).Len(), pickups-1, pickups-1)
	g.Steer(Command{Use: true})
	r.run(40 * time.Millisecond)
	between(t, "seated on the client", count(drawn.Jeep != 0), 1, 1)
	between(t, "seated on the server", count(actual.Jeep != 0), 0, 0)
	r.run(time.Second)
	between(t, "seated on the server later", count(actual.Jeep != 0), 1, 1)
	between(t, "corrections", g.Client.Stats().Corrections, corrections, corrections)
}

func TestWallsStopShotsAndRockets(t *testing.T) {
	r := onNetwork(t, nettest.Clean)
	g, block := r.join(), centreOf(slices.Index(blocks[:], true))
	health := func(from geom.Vec3) uint8 {
		r.place(g, from)
		e := r.soldiers.Spawn(Soldier{Team: 1, Pos: from.Add(geom.Vec3{Z: 12}), Health: fullHealth})
		for _, in := range []Command{{}, {Fire: true}, {Launch: true}} {
			g.Steer(in)
			r.run(time.Second)
		}
		between(t, "rockets drawn", Rockets.View(g.Client).Len(), 0, 0)
		s, _ := r.soldiers.Peek(e)
		return s.Health
	}
	const hurt = fullHealth - headDamage - blastDamage
	between(t, "health in the open", health(geom.Vec3{X: 50, Z: 1}), hurt, hurt)
	between(t, "health behind a block", health(block.Sub(geom.Vec3{Z: 6})), fullHealth, fullHealth)
}

func TestFogHidesEnemiesButTheDeadSeeAsTheirTeam(t *testing.T) {
	r := onNetwork(t, nettest.Average)
	red, blue, mate := r.join(), r.join(), r.join()
	sees := func(what string, g guest, soldiers, healths int) {
		t.Helper()
		known := 0
		for _, s := range Soldiers.View(g.Client).All() {
			known += count(s.Health > 0)
		}
		between(t, what+": soldiers", Soldiers.View(g.Client).Len(), soldiers, soldiers)
		between(t, what+": healths", known, healths, healths)
	}
	r.place(red, yard).Health = 1
	r.place(mate, yard.Add(geom.Vec3{X: 5}))
	r.place(blue, geom.Vec3{X: 50, Z: levelSide - 5})
	sees("far apart", red, 2, 2)
	r.place(blue, yard.Sub(geom.Vec3{Z: 4}))
	sees("in sight", red, 3, 2)
	blue.Steer(Command{Fire: true})
	r.run(time.Second)
	sees("dead", red, 2, 1)
	r.run(4 * time.Second)
	sees("alive again", red, 3, 2)
}
