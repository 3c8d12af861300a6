package game

import (
	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

// Only the server decides who is hurt: a client draws others in the past, and does not know an enemy's health.

const (
	bodyDamage  = 6
	headDamage  = 12
	blastDamage = 50
	fuseRadius  = 1
	blastRadius = 4
)

// trace judges a shot by the shooter's own screen: from where its eye was drawn, at the enemies as they were drawn.
func (m *Match) trace(shooter afterimage.Entity, in afterimage.Input[Command]) shot {
	self, _ := m.soldiers.Rewound(in.Rewind, shooter)
	feet, ok := in.Rewind.Transform(shooter)
	if !ok {
		return shot{}
	}
	h := newShot(self.Eye(feet.Pos), in.Value)
	for e, s := range m.soldiers.RewoundNear(in.Rewind, feet.Pos, gunRange+2) {
		if s.Team != self.Team {
			place, _ := in.Rewind.Transform(e) // a rider's own Pos is within its jeep
			h.try(e, &s, place.Pos)
		}
	}
	return h
}

func (m *Match) shoot(step *afterimage.Step, shooter afterimage.Entity, in afterimage.Input[Command]) {
	h, damage := m.trace(shooter, in), uint8(bodyDamage)
	if h.headshot {
		damage = headDamage
	}
	m.hurt(step, h.victim, m.Server.Owner(shooter), damage)
}

// enemiesNear lists the soldiers of the other team within a distance of a rocket.
func (m *Match) enemiesNear(r *Rocket, radius float32) (enemies []afterimage.Entity) {
	for e, s := range m.soldiers.All() {
		if s.Team != r.Team && m.Server.Transform(e).Pos.Add(geom.Vec3{Y: 1}).Distance(r.Pos) < radius {
			enemies = append(enemies, e)
		}
	}
	return enemies
}

func (m *Match) touchesEnemy(r *Rocket) bool { return len(m.enemiesNear(r, fuseRadius)) > 0 }

func (m *Match) explode(step *afterimage.Step, r *Rocket, by *afterimage.Peer) {
	for _, e := range m.enemiesNear(r, blastRadius) {
		m.hurt(step, e, by, blastDamage)
	}
	report(Blasts.Send(m.Server.Everyone(), Blast{r.Pos}))
}

// hurt does nothing to a victim that has died since it was drawn.
func (m *Match) hurt(step *afterimage.Step, victim afterimage.Entity, by *afterimage.Peer, damage uint8) {
	s, alive := m.soldiers.Get(victim)
	if !alive {
		return
	}
	if s.Health > damage {
		s.Health -= damage
		return
	}
	kill := Kill{Killer: m.scoreOf[by], Victim: m.scoreOf[m.Server.Owner(victim)]}
	if score, ok := m.scores.Get(kill.Killer); ok {
		score.Kills++
		m.rounds.Single().Kills[score.Team]++
	}
	if score, ok := m.scores.Get(kill.Victim); ok {
		score.Deaths, score.RespawnAt = score.Deaths+1, uint32(step.Tick)+respawnTicks
	}
	report(Kills.Send(m.Server.Everyone(), kill))
	m.Server.Destroy(victim)
}
