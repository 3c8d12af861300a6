package test

import (
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/unwrap"
	"github.com/afterimage/afterimage/nettest"
)

// A melee is a seeded game in which entities of three types start, stop, jump and change hands, while players on mixed
// links freeze, drop and suffer outages. One player sees too little of it for records to be made ahead.
type melee struct {
	setup
	players, entities, ticks int
	// only, if set, is the one player who stays, counting from 1.
	only int
	// hidden adds entities that no one sees.
	hidden bool
	// sheds has the server go from one level of shedding to another, at random.
	sheds bool
}

type fighter struct {
	afterimage.Entity
	velocity geom.Vec3
}

// play returns a checksum of each packet that each player is sent.
func (m melee) play(t *testing.T) [][]uint32 {
	var dotKind afterimage.EntityType[Dot]
	m.declare = func(s *afterimage.Schema) { dotKind = afterimage.Entities[Dot](s) }
	m.server.ViewRadius = float32(400 / math.Sqrt(float64(m.entities)))
	g := newGame[Unit](t, m.setup)
	dots := dotKind.Table(g.Server)
	players, sums := make([]*player[Unit], m.players), make([][]uint32, m.players)
	links := []nettest.Profile{nettest.Clean, nettest.Average, nettest.Clean, nettest.Bad, nettest.Average, nettest.Awful}
	for i := range players {
		players[i] = g.connect(afterimage.ClientConfig{})
		check(t, players[i].SetProfile(links[i%len(links)]))
		tap(players[i].Down, func(p []byte) { sums[i] = append(sums[i], crc32.ChecksumIEEE(p)) })
	}
	stays := func(i int) bool { return m.only == 0 || m.only == i+1 }
	spawn := func(i int) fighter {
		switch pos := g.somewhere(50); i % 8 {
		case 0:
			return fighter{Entity: g.crates.Spawn(Crate{Pos: pos, Data: g.noise(g.random.IntN(40))})}
		case 1, 2, 3:
			return fighter{Entity: dots.Spawn(Dot{Pos: pos})}
		default:
			return fighter{Entity: g.Spawn(Unit{Pos: pos, Rot: geom.Quat{W: 1}})}
		}
	}
	position := func(e afterimage.Entity) *geom.Vec3 {
		if d, ok := dots.Get(e); ok {
			return &d.Pos
		} else if c := g.crate(e); c != nil {
			return &c.Pos
		}
		return &g.edit(e).Pos
	}
	fighters := make([]fighter, m.entities)
	for i := range fighters {
		fighters[i] = spawn(i)
	}

	act := func(i int) {
		f, amount, owner := &fighters[i], g.random.IntN(24), i/8%m.players
		switch roll := g.random.IntN(400); {
		case roll < 30:
			f.velocity = g.somewhere([]float32{0.01, 0.3, 0.3}[roll%3])
		case roll < 50:
			f.velocity = geom.Vec3{}
		case roll < 53:
			g.Teleport(f.Entity)
		case roll < 55:
			g.Destroy(f.Entity)
			*f = spawn(i)
		case roll < 57 && stays(owner):
			g.SetOwner(f.Entity, players[owner].Peer())
		case roll < 59:
			g.SetOwner(f.Entity, nil)
		case roll < 61:
			g.SetTeam(f.Entity, []string{"", "red"}[roll%2])
		case roll < 62:
			g.Server.SetInterval(f.Entity, time.Duration(amount%3)*100*ms)
		case roll < 70 && i%8 == 0:
			g.crate(f.Entity).Data = g.noise([]int{10, 20, 300, 1500}[amount%4])
		case roll < 80 && i%8 > 3:
			u := g.edit(f.Entity)
			u.Health, u.Ammo, u.Plan = uint8(roll), uint16(amount), uint8(amount)
			u.Friend = fighters[g.random.IntN(len(fighters))].Entity
		case roll < 100 && f.velocity == geom.Vec3{}:
			g.Sleep(f.Entity)
		}
		if f.velocity == (geom.Vec3{}) {
			return
		}
		pos := position(f.Entity)
		if *pos = pos.Add(f.velocity); i%8 > 3 {
			u := g.edit(f.Entity)
			u.Yaw, u.Rot = pos.X, geom.AxisAngle(geom.Vec3{Y: 1}, pos.Z)
		}
	}
	outageEnds := make([]int64, m.players)
	disturb := func(i int, tick int64) {
		p, roll, length := players[i], g.random.IntN(300), 1+g.random.IntN(1<<g.random.IntN(8))
		switch {
		case stays(i) && p.Peer().Err() != nil:
			t.Fatalf("player %d left: %v, %v", i, p.Peer().Err(), p.Err())
		case !stays(i) || tick < int64(g.TickRate()):
		case tick == outageEnds[i]:
			p.Up.SetOutage(false)
			p.Down.SetOutage(false)
		case roll < 2:
			[]*nettest.Link{p.Up, p.Down}[roll].SetOutage(true)
			outageEnds[i] = tick + int64(length)
		case roll == 2:
			p.Freeze(time.Duration(length) * 30 * ms)
		case roll == 3 && length < 3:
			p.Drop()
		}
	}
	secrets := rand.New(rand.NewPCG(m.seed, 2))
	var spies []afterimage.Entity
	levels := rand.New(rand.NewPCG(m.seed, 3))
	g.network.Step = func(s *afterimage.Step) {
		if m.sheds && levels.IntN(20) == 0 {
			unwrap.Server(g.Server).Overload().Pin(levels.IntN(5))
		}
		for i, p := range players {
			if look := g.somewhere(30); s.Tick == 1 && stays(i) {
				p.Peer().LookFrom(look)
				p.Peer().SetZones([]string{"red", "blue"}[i%2])
				p.Peer().SetBudget([]int{m.server.Budget, m.server.Budget, 0, 0, 2000}[i%5])
			} else if !stays(i) {
				p.Peer().Kick("not wanted")
			}
			disturb(i, s.Tick)
		}
		for i := range fighters {
			if act(i); m.hidden && secrets.IntN(m.entities) == 0 {
				spies = append(spies, dots.Spawn(Dot{}))
				g.SetPrivate(spies[len(spies)-1], true)
			}
		}
		for _, e := range spies {
			position(e).X += secrets.Float32()
		}
	}
	for range m.ticks {
		g.tick()
	}
	for _, p := range players {
		p.Up.SetOutage(false)
		p.Down.SetOutage(false)
	}
	played := slices.Clone(sums)
	g.settle()
	return played
}

func samePackets(t *testing.T, what string, got, want []uint32) {
	t.Helper()
	between(t, what+": packets", len(want), 5, 1<<20)
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("%s: packet %d differs", what, i)
		}
	}
	equal(t, what+": packets", len(got), len(want))
}

var meleeSettings = map[string]afterimage.ServerConfig{
	"no settings":      {},
	"uneven send rate": {SendRate: 13, MaxDatagram: 512},
	"tiers, tolerance and budget": {
		Tiers:     []afterimage.Tier{{Beyond: 20, Interval: 150 * ms}},
		Tolerance: afterimage.Tolerance{Distance: 0.03, Degrees: 2}, Budget: 5000,
	},
}

func TestEachClientInACrowdGetsTheBytesThatItWouldAlone(t *testing.T) {
	skipIfRacing(t)
	t.Parallel()
	for name, server := range meleeSettings {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := melee{setup: setup{server: server, seed: 1}, players: 24, entities: 240, ticks: 120}
			together := m.play(t)
			for _, i := range []int{0, 1, 3, 4} {
				m.only = i + 1
				samePackets(t, fmt.Sprint("player ", i), m.play(t)[i], together[i])
			}
		})
	}
}

func TestACrowdsBytesOweNothingToWorkersOrHiddenEntities(t *testing.T) {
	t.Parallel()
	for name, server := range meleeSettings {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// A second worker starts only beyond 32 peers, or 512 awake entities of one type.
			m := melee{setup: setup{server: server, seed: 2}, players: 36, entities: 1300, ticks: 40}
			m.server.Workers = 1
			want := m.play(t)
			m.server.Workers, m.hidden = 3, true
			for i, got := range m.play(t) {
				samePackets(t, fmt.Sprint("player ", i), got, want[i])
			}
		})
	}
}

// Records that are made ahead take an entity that was at rest to be known so. A client that missed the rest must not
// be given one.
func TestEntityMovesOnTrulyThoughItsRestWasLostInAnOutage(t *testing.T) {
	skipIfRacing(t)
	t.Parallel()
	// Packets count as lost for good after 64 more, and the sender stops after 512.
	for _, outage := range []int64{10, 100, 600} {
		t.Run(fmt.Sprint(outage, " packets"), func(t *testing.T) {
			const begins, resters = 200, 60
			g := newGame[Dot](t, setup{tickRate: 120, profile: nettest.Clean})
			for i := range 2 * resters {
				g.Spawn(Dot{Pos: g.somewhere(20), Tag: int32(i)})
			}
			g.join() // for whom records go on being made ahead
			p := g.join()
			g.network.Step = func(s *afterimage.Step) {
				p.Down.SetOutage(begins <= s.Tick && s.Tick < begins+outage)
				for _, d := range g.All() { // one starts again in each tick after the outage
					if d.Tag >= resters || s.Tick < begins+2 || s.Tick >= begins+outage+int64(d.Tag) {
						d.Pos.Z += 0.05
					}
				}
			}
			for range begins + outage + 2*resters {
				g.tick()
			}
			g.settle()
			equal(t, "the client's error", p.Err(), nil)
		})
	}
}
