package game

import (
	"math"
	"math/rand/v2"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

// A Bot plays from its own screen alone. It strafes, jumps, dashes and crouches, takes jeeps and pickups in passing,
// and fires only at the centre of a drawn head.
type Bot struct {
	*Player
	random  *rand.Rand
	command Command
	goal    geom.Vec3
	target  afterimage.Entity
	// In render time.
	nextShot, nextRide float64
}

// NewBot returns a Bot whose choices follow from a seed.
func NewBot(p *Player, seed uint64) *Bot {
	return &Bot{Player: p, random: rand.New(rand.NewPCG(seed, 7))}
}

// Think steers for one frame.
func (b *Bot) Think() error {
	held := b.command
	b.command = Command{Forward: 1, Side: held.Side, Yaw: held.Yaw, Pitch: held.Pitch, Crouch: held.Crouch}
	if e, self := b.Soldier(); self != nil {
		feet := Soldiers.View(b.Client).Transform(e).Pos
		if b.onceIn(240) || b.goal == (geom.Vec3{}) || feet.Distance(b.goal) < 3 {
			b.goal = geom.Vec3{X: b.random.Float32(), Z: 0.25 + b.random.Float32()/2}.Scale(levelSide)
		}
		if self.Jeep != 0 {
			b.ride(self.Jeep)
		} else {
			b.roam(feet)
			b.fight(self, self.Eye(feet))
		}
	}
	b.Steer(b.command)
	if b.onceIn(1800) {
		return b.Say("two behind the blocks, pushing left")
	}
	return nil
}

func (b *Bot) onceIn(frames int) bool { return b.random.IntN(frames) == 0 }

func (b *Bot) roam(feet geom.Vec3) {
	in, goal, now := &b.command, b.goal, b.Client.RenderTime()
	for _, pickup := range Pickups.View(b.Client).All() {
		if pickup.Pos.Distance(feet) < 8 {
			goal = pickup.Pos
		}
	}
	for _, jeep := range Jeeps.View(b.Client).All() {
		if distance := jeep.Pos.Distance(feet); distance < 15 && now >= b.nextRide {
			if goal = jeep.Pos; distance < jeepReach-1 {
				in.Use, b.nextRide = true, now+15*TickRate
			}
		}
	}
	yaw, _ := angles(goal.Sub(feet))
	in.Yaw, in.Pitch = in.Yaw+geom.AngleDiff(yaw, in.Yaw)/8, 0
	if b.onceIn(30) {
		in.Side = int8(b.random.IntN(3) - 1)
	}
	if b.onceIn(200) || in.Crouch && b.onceIn(40) {
		in.Crouch = !in.Crouch
	}
	in.Jump, in.Dash = b.onceIn(180), b.onceIn(400)
}

func (b *Bot) ride(e afterimage.Entity) {
	b.command.Use = b.onceIn(360)
	if jeep, ok := Jeeps.View(b.Client).Get(e); ok {
		yaw, _ := angles(b.goal.Sub(jeep.Pos))
		b.command.Side = int8(max(-1, min(1, 5*geom.AngleDiff(yaw, jeep.Yaw))))
	}
}

func (b *Bot) fight(self *Soldier, eye geom.Vec3) {
	in, soldiers, now := &b.command, Soldiers.View(b.Client), b.Client.RenderTime()
	if b.onceIn(10) {
		b.target = b.nearestEnemy(self.Team, eye)
	}
	enemy, ok := soldiers.Get(b.target)
	if !ok || in.Use {
		return
	}
	in.Yaw, in.Pitch = angles(enemy.Head(soldiers.Transform(b.target).Pos).Sub(eye))
	switch {
	case now < b.nextShot || !b.hasClearShot(self.Team, eye):
	case self.Rockets > 0 && b.onceIn(30):
		in.Launch, b.nextShot = true, now+launchTicks+1
	case self.Bullets > 0:
		in.Fire, b.nextShot = true, now+shotTicks+0.5
	}
}

// hasClearShot reports whether the target's head is the first thing under the crosshair.
func (b *Bot) hasClearShot(team uint8, eye geom.Vec3) bool {
	soldiers, h := Soldiers.View(b.Client), newShot(eye, b.command)
	for e, s := range soldiers.All() {
		if s.Team != team {
			h.try(e, s, soldiers.Transform(e).Pos)
		}
	}
	return h.victim == b.target && h.headshot
}

func (b *Bot) nearestEnemy(team uint8, eye geom.Vec3) (enemy afterimage.Entity) {
	soldiers, nearest := Soldiers.View(b.Client), float32(gunRange)
	for e, s := range soldiers.All() {
		if head := s.Head(soldiers.Transform(e).Pos); s.Team != team && eye.Distance(head) < nearest && inSight(eye, head) {
			enemy, nearest = e, eye.Distance(head)
		}
	}
	return enemy
}

func angles(way geom.Vec3) (yaw, pitch float32) {
	x, y, z := float64(way.X), float64(way.Y), float64(way.Z)
	return float32(math.Atan2(x, z)), float32(math.Atan2(y, math.Hypot(x, z)))
}
