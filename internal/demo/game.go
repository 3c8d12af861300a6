package demo

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/crowd"
	"github.com/afterimage/afterimage/internal/netsim"
)

const (
	maxPlayers      = 32
	fallTicks       = 3 * crowd.DefaultRate
	shotRange       = 60  // metres
	bodyRadius      = 0.6 // metres
	minBudget       = 100
	degreesPerMetre = 50
)

// A game is the world and its rules. It belongs to the tick's goroutine.
type game struct {
	server  *afterimage.Server
	walkers *afterimage.Table[Walker]
	players *afterimage.Table[Player]
	side    float32

	crowd    *crowd.Crowd
	entities []afterimage.Entity // by walker
	falls    map[afterimage.Entity]fall
	seats    map[*afterimage.Peer]*seat
	joins    int
	baseline *baseline
}

// A fall holds a walker where it was hit.
type fall struct {
	as    crowd.Walker
	until int64
}

// A seat is what the game keeps for each peer.
type seat struct {
	avatar   afterimage.Entity
	guest    string // the name until the player gives one
	settings Settings
	tally    tally
}

// isBot is the data of a peer that the demo itself plays.
type isBot struct{}

func newGame(walkers int) (*game, error) {
	server, err := afterimage.NewServer(Schema, afterimage.ServerConfig{ViewRadius: crowd.ViewRadius, Flat: true})
	if err != nil {
		return nil, err
	}
	g := &game{
		server: server, walkers: Walkers.Table(server), players: Players.Table(server), crowd: crowd.New(walkers, 1),
		falls: map[afterimage.Entity]fall{}, seats: map[*afterimage.Peer]*seat{},
	}
	g.side = float32(g.crowd.Side)
	*fields.Table(server).Single() = Field{Side: g.side, ViewRadius: crowd.ViewRadius, Walkers: uint16(walkers)}
	for i := range walkers {
		g.entities = append(g.entities, g.walkers.Spawn(Walker{Look: uint8(i)}))
	}
	g.baseline, err = newBaseline(g.crowd)
	return g, err
}

func (g *game) step(step *afterimage.Step) {
	for peer := range g.server.Joined() {
		g.seat(peer)
	}
	for peer, chosen := range Choices.Received(g.server) {
		g.apply(peer, chosen)
	}
	for peer := range g.server.Left() {
		delete(g.seats, peer)
	}
	g.walk(step.Tick)
	for peer, s := range g.seated {
		g.play(step, peer, s)
	}
	g.measure(step.Tick)
}

func (g *game) seated(yield func(*afterimage.Peer, *seat) bool) {
	for peer := range g.server.Peers() {
		if s := g.seats[peer]; s != nil && !yield(peer, s) {
			return
		}
	}
}

// seat puts players round the middle of the field, so that they meet.
func (g *game) seat(peer *afterimage.Peer) {
	if len(g.seats) == maxPlayers {
		peer.Kick("the demo is full")
		return
	}
	g.joins++
	bot := playsItself(peer)
	s := &seat{guest: fmt.Sprint("Guest ", g.joins)}
	if bot {
		s.guest = fmt.Sprint("Bot ", g.joins)
	}
	const goldenAngle, ring = 2.4, 4
	sin, cos := math.Sincos(goldenAngle * float64(g.joins))
	pos := onGround(g.side/2+float32(ring*cos), g.side/2+float32(ring*sin))
	s.avatar, g.seats[peer] = g.players.SpawnFor(peer, Player{Pos: pos, Name: s.guest, Bot: bot}), s
}

func (g *game) apply(peer *afterimage.Peer, chosen Settings) {
	s := g.seats[peer]
	if s == nil {
		return
	}
	s.settings = chosen
	if player, ok := g.players.Get(s.avatar); ok {
		player.Name = cmp.Or(strings.TrimSpace(chosen.Name), s.guest)
	}
	metres := float32(chosen.ToleranceCm) / 100
	peer.SetTolerance(afterimage.Tolerance{Distance: metres, Degrees: degreesPerMetre * metres})
	if peer.SetBudget(0); chosen.Budget > 0 {
		peer.SetBudget(max(int(chosen.Budget), minBudget))
	}
}

func (s Settings) network() netsim.Profile {
	return netsim.Profile{
		RoundTrip: time.Duration(s.LatencyMs) * time.Millisecond, Jitter: time.Duration(s.JitterMs) * time.Millisecond,
		Loss: float64(s.LossPercent) / 100,
	}
}

func (g *game) walk(tick int64) {
	g.crowd.Step()
	for i, e := range g.entities {
		w := &g.crowd.Walkers[i]
		walker, _ := g.walkers.Get(e)
		if walker.Gait = uint8(w.Anim); tick < g.falls[e].until {
			*w, walker.Gait = g.falls[e].as, fallen
		}
		walker.Pos, walker.Yaw = geom.Vec3{X: float32(w.X), Y: float32(w.Y), Z: float32(w.Z)}, float32(w.Yaw)
	}
}

func (g *game) play(step *afterimage.Step, peer *afterimage.Peer, s *seat) {
	in := Sticks.In(step).From(peer)
	shape(peer, s.settings.network())
	player, _ := g.players.Get(s.avatar)
	if move(player, in.Value, g.side, step.Dt); !in.Value.Fire {
		return
	}
	if s.settings.SkipLagCompensation {
		in.ViewTime = float64(step.Tick)
	}
	shot, victim := g.aim(player, in.ViewTime)
	if shot.By = s.avatar; shot.Hit {
		player.Score++
		g.falls[victim] = fall{g.crowd.Walkers[slices.Index(g.entities, victim)], step.Tick + fallTicks}
	}
	_ = shots.Send(g.server.ViewersOf(s.avatar), shot) // a beam that is not seen is no loss
}

// aim finds the first standing walker in front of a player, as the world was at a time.
func (g *game) aim(player *Player, viewTime float64) (shot Shot, victim afterimage.Entity) {
	sin, cos := math.Sincos(float64(player.Yaw))
	ahead, reach := geom.Vec2{X: float32(cos), Y: float32(sin)}, float32(shotRange)
	for e, walker := range g.walkers.NearAt(viewTime, player.Pos, shotRange) {
		offset := geom.Vec2{X: walker.Pos.X - player.Pos.X, Y: walker.Pos.Z - player.Pos.Z}
		along, aside := offset.Dot(ahead), offset.Cross(ahead)
		if walker.Gait != fallen && along > 0 && along < reach && aside*aside < bodyRadius*bodyRadius {
			reach, victim = along, e
		}
	}
	to := onGround(player.Pos.X+reach*ahead.X, player.Pos.Z+reach*ahead.Y)
	return Shot{From: player.Pos, To: to, Hit: victim != 0}, victim
}

func (g *game) nameOf(peer *afterimage.Peer) string {
	if s := g.seats[peer]; s != nil {
		player, _ := g.players.Peek(s.avatar)
		return player.Name
	}
	return ""
}

// truth lists x, z and yaw of each standing walker near a place.
func (g *game) truth(x, z float32) (poses []float32) {
	const radius = 45
	for e := range g.server.Near(geom.Vec3{X: x, Z: z}, radius) {
		if walker, ok := g.walkers.Peek(e); ok && walker.Gait != fallen {
			poses = append(poses, walker.Pos.X, walker.Pos.Z, walker.Yaw)
		}
	}
	return poses
}
