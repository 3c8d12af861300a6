package region_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/cluster/partition"
)

// Rocks hold their coins in Loot, and pay each other at random as they roam.
func TestNoCrashDoublesOrLosesACoin(t *testing.T) {
	t.Parallel()
	const count, each = 12, 100
	for seed := range 3 * *chaosSeeds {
		s := newSim(t, "perfect", corner)
		s.random = rand.New(rand.NewPCG(seed, 3))
		var ids []afterimage.Entity
		for range count {
			ids = append(ids, rocks.Table(s.nodes[0].server).Spawn(rock{Loot: each}))
		}
		for _, n := range s.nodes {
			n.takeCheckpoint()
			n.store()
		}
		trading, paid, crossings := true, 0, 0
		s.step = func(n *node, _ *afterimage.Step) {
			table := rocks.Table(n.server)
			for payment := range payments.Received(n.server) {
				if payment.Returned {
					t.Fatalf("seed %d: a payment has come back from a rock that lives", seed)
				}
				r, _ := table.Get(payment.To)
				r.Loot, paid = r.Loot+payment.Value.Coins, paid+1
			}
			crossings += len(n.Crossings.Exited)
			for e, r := range table.All() {
				switch dice := s.random.IntN(20); {
				case !trading:
				case dice < 2:
					r.Pos = geom.Vec3{X: 160 * (s.random.Float32() - 0.5), Z: 160 * (s.random.Float32() - 0.5)}
				case dice < 4 && payments.Send(n.server, e, ids[s.random.IntN(count)], purse{r.Loot / 2}) == nil:
					r.Loot -= r.Loot / 2
				}
			}
		}
		for range 150 {
			s.run(time.Duration(3+3*s.random.IntN(4)) * frameTime)
			s.nodes[s.random.IntN(len(s.nodes))].misfortune()
		}
		trading = false
		s.recoverAll()
		s.run(5 * time.Second)
		coins := int32(0)
		for _, r := range s.kept() {
			coins += r.Loot
		}
		if coins != count*each || paid < 100 || crossings < 50 {
			t.Fatalf("seed %d: %d of %d coins are left, after %d payments and %d crossings", seed, coins, count*each, paid, crossings)
		}
	}
}

func TestATransferWhoseRecipientHasGoneComesBack(t *testing.T) {
	for _, senderEnds := range []bool{false, true} {
		s := newSim(t, "perfect", partition.Map{{0, 200}})
		west, middle := s.nodes[0].server, s.nodes[1].server
		from, to := rocks.Table(west).Spawn(rock{Pos: geom.Vec3{X: -5}}), rocks.Table(middle).Spawn(rock{Pos: geom.Vec3{X: 5}})
		s.run(time.Second)
		middle.Destroy(to)
		check(t, payments.Send(west, from, to, purse{7}))
		want, wantIn := afterimage.Transfer[purse]{Value: purse{7}, From: from, To: from, Returned: true}, 2
		if r, _ := rocks.Table(west).Get(from); senderEnds {
			west.Destroy(from)
			want.To, wantIn = 0, 0
		} else {
			r.Pos.X = 500
		}
		var got []afterimage.Transfer[purse]
		s.step = func(n *node, _ *afterimage.Step) {
			for payment := range payments.Received(n.server) {
				if got = append(got, payment); n.index != wantIn {
					t.Errorf("region %d got it", n.index)
				}
			}
		}
		if s.run(3 * time.Second); !slices.Equal(got, []afterimage.Transfer[purse]{want}) {
			t.Errorf("got %+v, not %+v", got, want)
		}
		if err := payments.Send(west, 0, to, purse{1}); err == nil {
			t.Error("a transfer to an entity that is gone was taken")
		}
	}
}

// The chest that pays is gone at once, so a payment that was turned back would be lost.
func TestATransferFindsARecipientThatIsOutOfSight(t *testing.T) {
	t.Parallel()
	for name, meanwhile := range map[string]func(s *sim, recipient *rock){
		"it jumps away": func(_ *sim, recipient *rock) { recipient.Pos.X = 150 },
		"both regions crash, and the sender's is back first": func(s *sim, _ *rock) {
			s.run(time.Second)
			s.nodes[0].crash()
			s.nodes[1].crash()
			s.nodes[0].start()
			s.run(3 * time.Second)
		},
		"it crosses, and the world stops for an hour": func(s *sim, recipient *rock) {
			recipient.Pos.X = 500
			s.run(2 * time.Second)
			for _, n := range s.nodes {
				n.takeCheckpoint()
				n.store()
				n.crash()
			}
			s.tick += 3600 * tickRate
			s.recoverAll()
			s.run(3 * time.Second)
		},
	} {
		s := newSim(t, "perfect", partition.Map{{0, 200}})
		west, middle := s.nodes[0].server, s.nodes[1].server
		chest, to := rocks.Table(west).Spawn(rock{Pos: geom.Vec3{X: -5}}), rocks.Table(middle).Spawn(rock{Pos: geom.Vec3{X: 5}})
		s.nodes[1].takeCheckpoint()
		s.run(time.Second)
		var got []afterimage.Transfer[purse]
		s.step = func(n *node, _ *afterimage.Step) { got = slices.AppendSeq(got, payments.Received(n.server)) }
		check(t, payments.Send(west, chest, to, purse{7}))
		west.Destroy(chest)
		s.nodes[0].cutOff = true
		recipient, _ := rocks.Table(middle).Get(to)
		meanwhile(s, recipient)
		s.run(time.Second)
		s.nodes[0].cutOff = false
		s.recoverAll()
		if s.run(3 * time.Second); !slices.Equal(got, []afterimage.Transfer[purse]{{Value: purse{7}, From: chest, To: to}}) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
