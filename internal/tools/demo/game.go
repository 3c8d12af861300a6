package demo

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/tools/crowd"
)

const (
	maxPlayers      = 32
	fallTicks       = 3 * crowd.DefaultRate
	shotRange       = 60  // metres
	bodyRadius      = 0.6 // metres
	minBudget       = 100
	degreesPerMetre = 50
)

var serverConfig = afterimage.ServerConfig{ViewRadius: crowd.ViewRadius, IgnoreHeight: true}

// A game runs the rules on a single server, or on one region's. It belongs to the tick's goroutine.
type game struct {
	server  *afterimage.Server
	walkers *afterimage.Table[Walker]
	players *afterimage.Table[Player]
	field   Field

	// mover steps copies of the bodies in moving: the walkers that this server keeps and that have not fallen.
	mover    *crowd.Crowd
	moving   []*Walker
	baseline *baseline
	botsSent payload // since takeStats
}

func fieldOf(walkers *crowd.Crowd) Field {
	return Field{Side: float32(walkers.Side), ViewRadius: crowd.ViewRadius, Walkers: uint16(len(walkers.Walkers))}
}

func newGame(server *afterimage.Server, field Field) (g *game, err error) {
	g = &game{server: server, walkers: Walkers.Table(server), players: Players.Table(server), field: field}
	g.mover = crowd.New(0, uint64(field.region))
	g.mover.Side = float64(field.Side)
	g.baseline, err = newBaseline(int(field.Walkers))
	return g, err
}

// populate spawns those of a crowd that stand in this game's part of the field.
func (g *game) populate(walkers *crowd.Crowd, contains func(geom.Vec3) bool) {
	for i, body := range walkers.Walkers {
		walker := Walker{Look: uint8(i), body: body}
		walker.copyBody()
		if contains(walker.Pos) {
			g.walkers.Spawn(walker)
		}
	}
}

func (w *Walker) copyBody() {
	b := &w.body
	w.Pos, w.Yaw, w.Gait = geom.Vec3{X: float32(b.X), Y: float32(b.Y), Z: float32(b.Z)}, float32(b.Yaw), uint8(b.Anim)
}

func (g *game) step(step *afterimage.Step) {
	field := fields.Table(g.server).Single()
	g.field.joins = field.joins
	for peer := range g.server.Joined() {
		g.spawnPlayer(step, peer)
	}
	*field = g.field
	for peer, chosen := range Choices.Received(g.server) {
		g.applySettings(peer, chosen)
	}
	for _, hit := range hits.Received(g.server) {
		if walker, ok := g.walkers.Get(hit.Target); ok {
			walker.Gait, walker.fallenUntil = fallen, step.Tick+fallTicks
		} else if player, ok := g.players.Get(hit.Target); ok && player.Bot {
			player.fallenUntil = step.Tick + fallTicks
		}
	}
	g.walk(step.Tick)
	for peer := range g.withAvatars {
		g.applyInput(step, peer)
	}
	g.measure(step)
}

// avatar returns a nil player for a peer that was turned away.
func (g *game) avatar(peer *afterimage.Peer) (afterimage.Entity, *Player) {
	for e := range peer.Owned() {
		if player, ok := g.players.Get(e); ok {
			return e, player
		}
	}
	return 0, nil
}

func (g *game) withAvatars(yield func(*afterimage.Peer, *Player) bool) {
	for peer := range g.server.Peers() {
		if _, player := g.avatar(peer); player != nil && !yield(peer, player) {
			return
		}
	}
}

// spawnPlayer puts players round the middle of the field, so that they meet.
func (g *game) spawnPlayer(step *afterimage.Step, peer *afterimage.Peer) {
	present := 0
	for range Players.In(step).All() { // in any region, since they are always visible
		present++
	}
	if present >= maxPlayers {
		peer.Kick("the demo is full")
		return
	}
	g.field.joins++
	bot, guest := peer.Data() == botData, "Guest"
	if bot {
		guest = "Bot"
	}
	guest = fmt.Sprint(guest, " ", g.field.joins)
	const goldenAngle, ring = 2.4, 4
	sin, cos := math.Sincos(goldenAngle * float64(g.field.joins))
	pos := onGround(g.field.Side/2+float32(ring*cos), g.field.Side/2+float32(ring*sin))
	g.players.SpawnFor(peer, Player{Pos: pos, Name: guest, Bot: bot, guest: guest})
}

func (g *game) applySettings(peer *afterimage.Peer, chosen Settings) {
	_, player := g.avatar(peer)
	if player == nil {
		return
	}
	player.settings, player.Name = chosen, cmp.Or(strings.TrimSpace(chosen.Name), player.guest)
	metres := float32(chosen.ToleranceCm) / 100
	peer.SetTolerance(afterimage.Tolerance{Distance: metres, Degrees: degreesPerMetre * metres})
	peer.SetBudget(0)
	if chosen.Budget > 0 {
		peer.SetBudget(max(int(chosen.Budget), minBudget))
	}
}

func (g *game) walk(tick int64) {
	g.moving, g.mover.Walkers = g.moving[:0], g.mover.Walkers[:0]
	for _, walker := range g.walkers.All() {
		walker.Server = g.field.server
		if tick >= walker.fallenUntil {
			g.moving, g.mover.Walkers = append(g.moving, walker), append(g.mover.Walkers, walker.body)
		}
	}
	g.mover.Step()
	for i, walker := range g.moving {
		walker.body = g.mover.Walkers[i]
		walker.copyBody()
	}
}

func (g *game) applyInput(step *afterimage.Step, peer *afterimage.Peer) {
	in := Sticks.In(step).From(peer)
	avatar, player := g.avatar(peer)
	player.Server, player.Region, player.Fallen = g.field.server, g.field.region, step.Tick < player.fallenUntil
	if player.Fallen {
		return
	}
	move(player, in.Value, g.field.Side, step.Dt)
	if !in.Value.Fire {
		return
	}
	if player.settings.SkipLagCompensation {
		in.ViewTime = float64(step.Tick)
	}
	shot, victim := g.aim(avatar, player, in.ViewTime)
	shot.By = avatar
	if shot.Hit && hits.Send(g.server.KeeperOf(victim), Hit{victim}) == nil {
		player.Score++
	}
	_ = shots.Send(g.server.ViewersOf(avatar), shot) // a beam that is not seen is no loss
}

// aim finds the first who stands in front of a player, as the world was at a time.
func (g *game) aim(avatar afterimage.Entity, player *Player, viewTime float64) (shot Shot, victim afterimage.Entity) {
	sin, cos := math.Sincos(float64(player.Yaw))
	ahead, reach := geom.Vec2{X: float32(cos), Y: float32(sin)}, float32(shotRange)
	consider := func(e afterimage.Entity, at geom.Vec3, stands bool) {
		offset := geom.Vec2{X: at.X - player.Pos.X, Y: at.Z - player.Pos.Z}
		along, aside := offset.Dot(ahead), offset.Cross(ahead)
		if stands && along > 0 && along < reach && aside*aside < bodyRadius*bodyRadius {
			reach, victim = along, e
		}
	}
	for e, walker := range g.walkers.NearAt(viewTime, player.Pos, shotRange) {
		consider(e, walker.Pos, walker.Gait != fallen)
	}
	for e, other := range g.players.NearAt(viewTime, player.Pos, shotRange) {
		consider(e, other.Pos, e != avatar && !other.Fallen)
	}
	to := onGround(player.Pos.X+reach*ahead.X, player.Pos.Z+reach*ahead.Y)
	return Shot{From: player.Pos, To: to, Hit: victim != 0}, victim
}

func (g *game) nameOf(peer *afterimage.Peer) string {
	if _, player := g.avatar(peer); player != nil {
		return player.Name
	}
	return ""
}

// posesNear lists x, z and yaw of each standing walker near a place.
func (g *game) posesNear(x, z float32) (poses []float32) {
	const radius = 45
	for e := range g.server.Near(geom.Vec3{X: x, Z: z}, radius) {
		if walker, ok := g.walkers.Peek(e); ok && walker.Gait != fallen {
			poses = append(poses, walker.Pos.X, walker.Pos.Z, walker.Yaw)
		}
	}
	return poses
}
