package conformance

import (
	"bytes"
	"math"
	"slices"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

// The ways to move. Between them they reach every branch of the forecast.
const (
	steady = iota
	wandering
	shaking
	halting
	styles
)

type movement struct {
	style         int
	heading, turn float64
}

const minEntities = 8

func (g *Game) oneIn(n int) bool { return g.random.IntN(n) == 0 }

func (g *Game) between(low, high float32) float32 { return low + (high-low)*g.random.Float32() }

func pick[T any](g *Game, from ...T) T { return from[g.random.IntN(len(from))] }

func (g *Game) randomPosition() geom.Vec3 {
	return geom.Vec3{X: g.between(-50, 50), Z: g.between(-50, 50)}
}

func (g *Game) spawnWalker(style int) afterimage.Entity {
	g.lastTag++
	e := walkers.Table(g.Server).Spawn(Walker{Tag: g.lastTag, Pos: g.randomPosition()})
	g.movements[e] = &movement{style: style, heading: float64(g.between(-3, 3)), turn: float64(g.between(-0.05, 0.05))}
	return e
}

// randomize changes a little of everything.
func (g *Game) randomize(tick int64) {
	s := g.Server
	for len(g.entities) < minEntities {
		g.spawnEntity()
	}
	for _, e := range g.entities {
		if m, ok := medleys.Table(s).Get(e); ok {
			g.changeMedley(e, m, tick)
		} else {
			g.walk(e)
		}
	}
	e := pick(g, g.entities...)
	switch g.random.IntN(60) {
	case 0, 1:
		s.Destroy(e)
		g.entities = slices.DeleteFunc(g.entities, func(other afterimage.Entity) bool { return other == e })
	case 2, 3:
		s.SetOwner(e, pick(g, g.player, nil))
	case 4, 5:
		g.teams[e] = pick(g, "blue", "red")
		s.SetTeam(e, g.teams[e])
	case 6:
		_ = s.Attach(e, pick(g, g.entities...)) // which fails for a Medley or a cycle
	case 7:
		s.SetInterval(e, pick(g, 0, 100*time.Millisecond, 400*time.Millisecond))
	case 8, 9:
		if m, ok := medleys.Table(s).Get(e); ok {
			m.Pos = g.randomPosition()
			s.Teleport(e)
		}
	case 10:
		_ = parcels.Send(s.Everyone(), g.Parcel())
	case 11:
		_ = pings.Send(s.Everyone(), Ping{uint16(tick)})
	}
}

func (g *Game) spawnEntity() {
	if n := int(g.lastTag); n%2 == 0 {
		g.entities = append(g.entities, g.spawnWalker(n/2%styles))
		return
	}
	g.lastTag++
	parcel := g.Parcel()
	medley := Medley{Tag: g.lastTag, Pos: g.randomPosition(), Floats: parcel.Floats, Plain: parcel.Plain}
	medley.Rumour, medley.Plan = 1, "none" // never zero, so that a client can tell which viewer it is
	e := medleys.Table(g.Server).Spawn(medley)
	g.entities, g.movements[e] = append(g.entities, e), &movement{style: g.random.IntN(styles), turn: 0.04}
}

func (g *Game) walk(e afterimage.Entity) {
	if w, ok := walkers.Table(g.Server).Get(e); ok {
		w.Pos, w.Yaw = w.Pos.Add(g.stride(g.movements[e])), float32(g.movements[e].heading)
	}
}

func (g *Game) stride(m *movement) geom.Vec3 {
	m.heading += m.turn
	switch {
	case m.style == wandering:
		m.turn = 0.95*m.turn + float64(g.between(-0.01, 0.01))
	case m.style == shaking:
		return geom.Vec3{X: g.between(-3, 3), Y: g.between(-1, 1)}
	case m.style == halting && int(m.heading/m.turn)/7%2 == 0:
		return geom.Vec3{}
	}
	sine, cosine := math.Sincos(m.heading)
	return geom.Vec3{X: float32(sine), Z: float32(cosine)}.Scale(0.3)
}

func (g *Game) changeMedley(e afterimage.Entity, m *Medley, tick int64) {
	stride, f := g.stride(g.movements[e]), &m.Floats
	if stride != (geom.Vec3{}) {
		spin := geom.AxisAngle(stride.Add(geom.Vec3{Y: 0.2}).Normalize(), stride.Length()/2)
		m.Pos, f.Rot, f.ExactRot = m.Pos.Add(stride), f.Rot.Mul(spin).Normalize(), f.Rot
		f.Yaw, f.Single, f.Double = f.Yaw+stride.X, f.Single+stride.Z, f.Double+float64(stride.X)/3
	}
	switch g.random.IntN(50) {
	case 0:
		m.Floats = g.floats()
	case 1:
		m.Plain = g.plain()
	case 2, 3:
		m.Plain.Whole, m.Plain.On, m.Plain.Data = m.Plain.Whole+1, !m.Plain.On, append(m.Plain.Data, byte(tick))
	case 4, 5, 6:
		m.Stage++
	case 7:
		m.Secret, m.Rumour, m.Plan, m.Hidden = g.between(1, 9), uint8(tick)|1, "plan "+g.text(), 1
	}
}

// Parcel returns a random one.
func (g *Game) Parcel() Parcel { return Parcel{g.floats(), g.plain()} }

func (g *Game) floats() Floats {
	rotation := geom.AxisAngle(g.randomPosition().Normalize(), g.between(-3, 3))
	return Floats{
		Fuel: g.between(0, 1), Lean: geom.Vec2{X: g.between(-1, 1), Y: g.between(-1, 1)}, Yaw: g.between(-9, 9),
		Heading: g.random.Float64(), Rot: rotation, ExactRot: rotation.Conjugate(), Single: g.between(-1e9, 1e9),
		Double: g.random.NormFloat64(), Snapped: g.between(-99, 99),
	}
}

func (g *Game) text() string { return pick(g, "", "a", "ünï", "\uff5e", "\U0001F680", "__proto__") }

func (g *Game) plain() Plain {
	r, anyone := g.random, append([]afterimage.Entity{0}, g.entities...)
	p := Plain{
		On: g.oneIn(2), Small: int8(r.IntN(11) - 5), Whole: r.Int32() - r.Int32(), Word: r.Uint32(), Huge: r.Uint64(),
		Long: r.Int64() - r.Int64(), Ranged: r.Int64N(2e12) - 1e12, Mood: uint8(r.IntN(2)), Text: g.text(),
		Colour: pick(g, "", "red", "green"), Beast: pick(g, beasts...), Pair: [2]int8{int8(r.Uint32()), -1},
		When: pick(g, time.Time{}, time.Unix(0, r.Int64())), Data: bytes.Repeat([]byte(g.text()), 20),
		Scores: map[string]uint8{}, Links: map[int16]afterimage.Entity{}, Friend: pick(g, anyone...),
	}
	p.Grid[r.IntN(len(p.Grid))] = true
	if g.oneIn(4) {
		for range 1400 { // too large for a packet, even deflated
			p.Data = append(p.Data, byte(r.IntN(200)))
		}
	}
	for range r.IntN(4) {
		p.Items = append(p.Items, Item{g.text(), int16(r.IntN(900)), pick(g, anyone...)})
		p.Scores[g.text()], p.Links[int16(r.IntN(9)-4)] = uint8(r.Uint32()), pick(g, anyone...)
	}
	return p
}
