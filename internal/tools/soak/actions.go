package soak

import (
	"slices"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

const (
	minEntities = 8
	worldExtent = 35
)

// mutateWorld is what the game does in each tick while faults are injected.
func (g *game) mutateWorld(step *afterimage.Step) {
	r, players := g.rng, g.present()
	if r.oneIn(150) {
		g.server.NewRound()
		g.remove(func(*entity) bool { return true })
	}
	if r.oneIn(40) {
		g.server.SetPaused(r.oneIn(4))
	}
	for len(g.alive) < minEntities {
		g.spawn(players)
	}
	for range r.IntN(5) {
		switch ent := pick(r, g.alive...); {
		case r.oneIn(2):
			g.changeFields(ent)
		case r.oneIn(2) || len(players) == 0:
			g.changeEntity(ent, players)
		default:
			g.changeForPlayer(ent, pick(r, players...))
		}
	}
	g.move(step)
}

func (g *game) spawn(players []*player) {
	r := g.rng
	k := pick(r, g.types...)
	ent := &entity{kind: k, born: g.tick, private: k.config.Private, always: k.config.AlwaysVisible, moving: r.oneIn(2)}
	ent.id = k.table.Spawn(state{
		Serial: int32(len(g.entities)), Pos: r.point(worldExtent), Vel: r.point(8), Rot: geom.Quat{W: 1}, Mark: r.Int32(),
	})
	g.entities, g.alive, g.byID[ent.id] = append(g.entities, ent), append(g.alive, ent), ent
	if len(players) > 0 && r.oneIn(4) {
		ent.owner = pick(r, players...)
		g.server.SetOwner(ent.id, ent.owner.Peer())
	}
	g.changeFields(ent)
}

func (ent *entity) edit() *state {
	s, _ := ent.kind.table.Get(ent.id)
	return s
}

func (g *game) changeFields(ent *entity) {
	r, s := g.rng, ent.edit()
	for range 1 + r.IntN(4) {
		pick(r,
			func() { s.Rot = geom.AxisAngle(pick(r, geom.Vec3{X: 1}, geom.Vec3{Y: 1}), r.within(7)) },
			func() { s.Yaw, s.Heat = r.within(9), float64(r.within(10)) },
			func() { s.Health, s.Ghost = uint8(r.IntN(3)*50), r.oneIn(5) },
			func() { s.Score = pick(r, 0, s.Score+1, -r.Int64(), r.Int64()) },
			func() { s.Colour, s.Name = r.zone(), r.zone()+r.zone() },
			func() { s.Items = pick(r, nil, []uint16{uint16(r.IntN(501))}, []uint16{1, 2, 3, 500}) },
			func() { s.Grid[r.IntN(len(s.Grid))] = int8(r.Uint32()) },
			func() { s.Stock = pick(r, nil, map[uint8]int16{uint8(r.Uint32()): -7, 3: int16(r.Uint32())}) },
			func() { s.Friend = pick(r, g.alive...).id },
			func() { s.Vel = r.point(8) },
			func() { g.changeData(ent, s) },
		)()
	}
	if changedAlready := len(ent.history) == 0 || s.Stage != ent.latest().Stage; !changedAlready && r.oneIn(2) {
		s.Stage++
	}
}

func (g *game) changeData(ent *entity, s *state) {
	switch r := g.rng; {
	case !ent.kind.large:
	case len(s.Data) == 0 || r.oneIn(2):
		s.Data = r.bytes(maxDataBytes)
	default:
		s.Data = slices.Clone(s.Data[r.IntN(min(3, len(s.Data))):])
		s.Data[r.IntN(len(s.Data))]++
	}
}

// changeEntity makes a change that is not aimed at one player.
func (g *game) changeEntity(ent *entity, players []*player) {
	r, srv := g.rng, g.server
	pick(r,
		func() { g.spawn(players) },
		func() { g.spawn(players) },
		func() { srv.Destroy(ent.id); g.remove(func(o *entity) bool { return o == ent }) },
		func() { ent.moving = !ent.moving },
		func() { ent.moving = false; srv.Sleep(ent.id) },
		func() { ent.edit().Pos = r.point(worldExtent); srv.Teleport(ent.id) },
		func() { ent.zone = r.zone(); srv.SetZones(ent.id, ent.zone) },
		func() { ent.team, ent.audienceChanged = r.zone(), true; srv.SetTeam(ent.id, ent.team) },
		func() { ent.private = r.oneIn(3); srv.SetPrivate(ent.id, ent.private) },
		func() { ent.always = r.oneIn(3); srv.SetAlwaysVisible(ent.id, ent.always) },
		func() { ent.extent = pick[float32](r, 0, 10); srv.SetExtent(ent.id, ent.extent) },
		func() { ent.owner, ent.audienceChanged = nil, true; srv.SetOwner(ent.id, nil) },
		func() {
			srv.SetInterval(ent.id, pick(r, 0, time.Second))
			srv.SetPriority(ent.id, pick[float32](r, 0.1, 9))
		},
		func() { _ = srv.Attach(ent.id, pick(r, g.alive...).id) }, // it refuses cycles, and types with no parent
		func() { _ = srv.Attach(ent.id, pick(r, g.alive...).id) },
		func() { srv.Detach(ent.id); srv.Reclaim(ent.id) },
	)()
}

// changeForPlayer changes what one player sees or controls.
func (g *game) changeForPlayer(ent *entity, p *player) {
	r, peer := g.rng, p.Peer()
	pick(r,
		func() { ent.owner, ent.audienceChanged = p, true; g.server.SetOwner(ent.id, peer) },
		func() { p.zone = r.zone(); peer.SetZones(p.zone) },
		func() { p.eye = r.point(15); peer.LookFrom(p.eye) },
		func() { p.radius = pick[float32](r, 15, 45, g.config.ViewRadius); peer.SetViewRadius(p.radius) },
		func() { peer.SetTolerance(afterimage.Tolerance{Distance: pick[float32](r, 0, 1)}) },
		func() { p.overrides[ent] = true; peer.Show(ent.id) },
		func() { p.overrides[ent] = false; peer.Hide(ent.id) },
		func() { delete(p.overrides, ent); peer.ResetVisibility(ent.id) },
		func() { g.delegate(ent, p) },
		func() {
			p.seesGhosts = r.oneIn(2)
			for _, k := range g.types {
				k.ghosts.Assign(peer, p.seesGhosts)
			}
		},
	)()
}

// delegate gives a player authority. Its updates are accepted, corrected or rejected by the position that they propose.
func (g *game) delegate(ent *entity, p *player) {
	if ent.kind.large || ent.kind.config.Prediction != afterimage.NotPredicted {
		return
	}
	ent.moving, ent.audienceChanged = false, true
	// A type that is too large for a small datagram is refused, and stays with the server.
	_ = ent.kind.table.Delegate(ent.id, p.Peer(), func(current, proposed *state) bool {
		to := proposed.Pos
		*proposed = *current
		proposed.Pos, proposed.Pos.Z = to, min(to.Z, worldExtent/2)
		return to.X < worldExtent/2
	})
}

func (g *game) move(step *afterimage.Step) {
	for _, ent := range g.alive {
		if ent.moving {
			s := ent.edit()
			s.Pos, s.Yaw = s.Pos.Add(s.Vel.Scale(step.Dt)), s.Yaw+step.Dt
		}
	}
}
