package soak

import (
	"slices"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

const (
	fewestThings = 8
	worldReach   = 35
)

// act is what the game does in one tick of the storm.
func (g *game) act(step *afterimage.Step) {
	d, players := g.dice, g.present()
	if d.oneIn(150) {
		g.server.NewRound()
		g.forget(func(*thing) bool { return true })
	}
	if d.oneIn(40) {
		g.server.SetPaused(d.oneIn(4))
	}
	for len(g.alive) < fewestThings {
		g.spawn(players)
	}
	for range d.IntN(5) {
		switch t := pick(d, g.alive...); {
		case d.oneIn(2):
			g.change(t)
		case d.oneIn(2) || len(players) == 0:
			g.arrange(t, players)
		default:
			g.favour(t, pick(d, players...))
		}
	}
	g.move(step)
}

func (g *game) spawn(players []*player) {
	d := g.dice
	k := pick(d, g.kinds...)
	t := &thing{kind: k, born: g.tick, private: k.config.Private, always: k.config.AlwaysVisible, moving: d.oneIn(2)}
	t.id = k.table.Spawn(state{
		Serial: int32(len(g.things)), Pos: d.point(worldReach), Vel: d.point(8), Rot: geom.Quat{W: 1}, Mark: d.Int32(),
	})
	g.things, g.alive, g.byID[t.id] = append(g.things, t), append(g.alive, t), t
	if len(players) > 0 && d.oneIn(4) {
		t.owner = pick(d, players...)
		g.server.SetOwner(t.id, t.owner.Peer())
	}
	g.change(t)
}

func (t *thing) edit() *state {
	s, _ := t.kind.table.Get(t.id)
	return s
}

// change sets a few fields.
func (g *game) change(t *thing) {
	d, s := g.dice, t.edit()
	for range 1 + d.IntN(4) {
		pick(d,
			func() { s.Rot = geom.AxisAngle(pick(d, geom.Vec3{X: 1}, geom.Vec3{Y: 1}), d.within(7)) },
			func() { s.Yaw, s.Heat = d.within(9), float64(d.within(10)) },
			func() { s.Health, s.Ghost = uint8(d.IntN(3)*50), d.oneIn(5) },
			func() { s.Score = pick(d, 0, s.Score+1, -d.Int64(), d.Int64()) },
			func() { s.Colour, s.Name = d.zone(), d.zone()+d.zone() },
			func() { s.Items = pick(d, nil, []uint16{uint16(d.IntN(501))}, []uint16{1, 2, 3, 500}) },
			func() { s.Grid[d.IntN(len(s.Grid))] = int8(d.Uint32()) },
			func() { s.Stock = pick(d, nil, map[uint8]int16{uint8(d.Uint32()): -7, 3: int16(d.Uint32())}) },
			func() { s.Friend = pick(d, g.alive...).id },
			func() { s.Vel = d.point(8) },
			func() { g.rewrite(t, s) },
		)()
	}
	if changedAlready := len(t.history) == 0 || s.Stage != t.now().Stage; !changedAlready && d.oneIn(2) {
		s.Stage++
	}
}

func (g *game) rewrite(t *thing, s *state) {
	switch d := g.dice; {
	case !t.kind.large:
	case len(s.Data) == 0 || d.oneIn(2):
		s.Data = d.bytes(maxDataBytes)
	default:
		s.Data = slices.Clone(s.Data[d.IntN(min(3, len(s.Data))):])
		s.Data[d.IntN(len(s.Data))]++
	}
}

// arrange changes where a thing is, and what it is to all players.
func (g *game) arrange(t *thing, players []*player) {
	d, srv := g.dice, g.server
	pick(d,
		func() { g.spawn(players) },
		func() { g.spawn(players) },
		func() { srv.Destroy(t.id); g.forget(func(o *thing) bool { return o == t }) },
		func() { t.moving = !t.moving },
		func() { t.moving = false; srv.Sleep(t.id) },
		func() { t.edit().Pos = d.point(worldReach); srv.Teleport(t.id) },
		func() { t.zone = d.zone(); srv.SetZones(t.id, t.zone) },
		func() { t.team, t.regraded = d.zone(), true; srv.SetTeam(t.id, t.team) },
		func() { t.private = d.oneIn(3); srv.SetPrivate(t.id, t.private) },
		func() { t.always = d.oneIn(3); srv.SetAlwaysVisible(t.id, t.always) },
		func() { t.extent = pick[float32](d, 0, 10); srv.SetExtent(t.id, t.extent) },
		func() { t.owner, t.regraded = nil, true; srv.SetOwner(t.id, nil) },
		func() {
			srv.SetInterval(t.id, pick(d, 0, time.Second))
			srv.SetPriority(t.id, pick[float32](d, 0.1, 9))
		},
		func() { _ = srv.Attach(t.id, pick(d, g.alive...).id) }, // it refuses cycles, and types with no parent
		func() { _ = srv.Attach(t.id, pick(d, g.alive...).id) },
		func() { srv.Detach(t.id); srv.Reclaim(t.id) },
	)()
}

// favour changes what one player sees or controls.
func (g *game) favour(t *thing, p *player) {
	d, peer := g.dice, p.Peer()
	pick(d,
		func() { t.owner, t.regraded = p, true; g.server.SetOwner(t.id, peer) },
		func() { p.zone = d.zone(); peer.SetZones(p.zone) },
		func() { p.eye = d.point(15); peer.LookFrom(p.eye) },
		func() { p.radius = pick[float32](d, 15, 45, g.config.ViewRadius); peer.SetViewRadius(p.radius) },
		func() { peer.SetTolerance(afterimage.Tolerance{Distance: pick[float32](d, 0, 1)}) },
		func() { p.overrides[t] = true; peer.Show(t.id) },
		func() { p.overrides[t] = false; peer.Hide(t.id) },
		func() { delete(p.overrides, t); peer.ResetVisibility(t.id) },
		func() { g.delegate(t, p) },
		func() {
			p.medium = d.oneIn(2)
			for _, k := range g.kinds {
				k.ghosts.Assign(peer, p.medium)
			}
		},
	)()
}

// delegate hands a thing to a player, whose updates are accepted, corrected or rejected by where they lead.
func (g *game) delegate(t *thing, p *player) {
	if t.kind.large || t.kind.config.Prediction != afterimage.NotPredicted {
		return
	}
	t.moving, t.regraded = false, true
	// A type that is too large for a small datagram is refused, and stays with the server.
	_ = t.kind.table.Delegate(t.id, p.Peer(), func(current, proposed *state) bool {
		to := proposed.Pos
		*proposed = *current
		proposed.Pos, proposed.Pos.Z = to, min(to.Z, worldReach/2)
		return to.X < worldReach/2
	})
}

func (g *game) move(step *afterimage.Step) {
	for _, t := range g.alive {
		if t.moving {
			s := t.edit()
			s.Pos, s.Yaw = s.Pos.Add(s.Vel.Scale(step.Dt)), s.Yaw+step.Dt
		}
	}
}
