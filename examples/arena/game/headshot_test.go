//go:build !race

package game

import (
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
)

// A tally counts the shots that were on a head on the shooter's screen.
type tally struct {
	shots, landed int
	// byHistory counts those that would land on the true history at the view time, from the same eye.
	byHistory int
	// atTheDead are among the shots. byTheDead are not: their shooter had died, so the server never fired them.
	atTheDead, byTheDead int
}

// An aim is a shot on its way to the server.
type aim struct {
	shooter, target afterimage.Entity
	way             geom.Vec3
}

// countHeadshots plays 64 bots until they have fired enough.
func countHeadshots(r *rig, shots int) (n tally) {
	aims := map[*afterimage.Peer][]aim{}
	for seed := range uint64(64) {
		// The server forgets an ID before its entity leaves the screen.
		ids := map[afterimage.Entity]afterimage.Entity{}
		r.addBot(seed, func(b *Bot, link *nettest.Player) {
			for e := range Soldiers.View(b.Client).Spawned() {
				ids[e] = link.ServerEntity(e)
			}
			if self, _ := b.Soldier(); b.command.Fire {
				aims[link.Peer()] = append(aims[link.Peer()], aim{ids[self], ids[b.target], heading(b.command.Yaw, b.command.Pitch)})
			}
		})
	}
	r.beforeStep = func(step *afterimage.Step) {
		for _, s := range r.soldiers.All() { // longer fights give the shots in less time
			s.Bullets, s.Health = fullBullets, min(s.Health+10, fullHealth)
		}
		for peer := range r.Server.Peers() {
			if in := Commands.In(step).From(peer); in.Value.Fire {
				// Presses run in order, but those of one tick merge, with the first one's aim. A shot lost so is a miss.
				way := heading(in.Value.Yaw, in.Value.Pitch)
				i := max(slices.IndexFunc(aims[peer], func(a aim) bool { return a.way.Distance(way) < 1e-4 }), 0)
				n.add(r, aims[peer][i], in)
				aims[peer], n.shots = aims[peer][i+1:], n.shots+i
			}
		}
	}
	for start := r.network.Now(); n.shots < shots; {
		if r.network.Now().Sub(start) > time.Minute {
			r.t.Fatalf("the bots fired only %d shots", n.shots)
		}
		r.run(100 * time.Millisecond)
	}
	return n
}

func (n *tally) add(r *rig, a aim, in afterimage.Input[Command]) {
	self, alive := r.soldiers.Peek(a.shooter)
	if !alive {
		n.byTheDead++
		return
	}
	n.shots++
	if !r.soldiers.Has(a.target) {
		n.atTheDead++
	}
	h := r.trace(a.shooter, in)
	if h.victim == a.target && h.headshot {
		n.landed++
	}

	// This is what NearAt gives, with the dead.
	history := r.Server.Rewind(in.ViewTime)
	h = newShot(h.ray.From, in.Value)
	for e, s := range r.soldiers.RewoundNear(history, h.ray.From, gunRange+2) {
		if place, _ := history.Transform(e); s.Team != self.Team {
			h.try(e, &s, place.Pos)
		}
	}
	if h.victim == a.target && h.headshot {
		n.byHistory++
	}
}

func TestMeasureHeadshots(t *testing.T) {
	if testing.Short() {
		t.Skip("rates this close to 100% take thousands of shots to measure")
	}
	sparse := afterimage.ServerConfig{
		Tiers:     []afterimage.Tier{{Beyond: 15, Interval: 50 * time.Millisecond}, {Beyond: 30, Interval: 100 * time.Millisecond}},
		Tolerance: afterimage.Tolerance{Distance: 0.1, Degrees: 2},
	}
	cases := []struct {
		name    string
		profile nettest.Profile
		config  afterimage.ServerConfig
		least   float64
	}{
		{"bad,sparse", nettest.Bad, sparse, 98},
		{"bad", nettest.Bad, afterimage.ServerConfig{}, 98},
		{"average,sparse", nettest.Average, sparse, 99.5},
		{"average", nettest.Average, afterimage.ServerConfig{}, 99.5},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, nettest.Config{Profile: c.profile, Seed: 1}, c.config)
			n := countHeadshots(r, 5000)
			t.Logf("of %d shots, %.2f%% land, and %.2f%% by the true history; %d were at the dead, and %d more by the dead",
				n.shots, percent(n.landed, n.shots), percent(n.byHistory, n.shots), n.atTheDead, n.byTheDead)
			between(t, "shots at the dead", n.atTheDead, 1, n.shots)
			between(t, "percent landed", percent(n.landed, n.shots), c.least, 100)
		})
	}
}
