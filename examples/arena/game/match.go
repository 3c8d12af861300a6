package game

import (
	"fmt"
	"log/slog"
	"math/rand/v2"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

const (
	roundTicks   = 120 * TickRate
	respawnTicks = 4 * TickRate
	restockTicks = TickRate
	jeepCount    = 6
	pickupCount  = 16
)

var teamZones = [2]string{"red", "blue"}

// A Match is the server's side of the game.
type Match struct {
	Server *afterimage.Server

	scores   *afterimage.Table[Score]
	soldiers *afterimage.Table[Soldier]
	jeeps    *afterimage.Table[Jeep]
	pickups  *afterimage.Table[Pickup]
	rounds   *afterimage.Table[Round]
	scoreOf  map[*afterimage.Peer]afterimage.Entity
	fog      *fog
	random   *rand.Rand
	joins    int
}

// NewMatch returns a match with no players, on a new server.
func NewMatch(config afterimage.ServerConfig) (*Match, error) {
	server, err := afterimage.NewServer(Schema, config)
	if err != nil {
		return nil, err
	}
	return &Match{
		Server: server, scores: Scores.Table(server), soldiers: Soldiers.Table(server), jeeps: Jeeps.Table(server),
		pickups: Pickups.Table(server), rounds: Rounds.Table(server), scoreOf: map[*afterimage.Peer]afterimage.Entity{},
		fog: newFog(server), random: rand.New(rand.NewPCG(1, 2)),
	}, nil
}

// Step runs one tick.
func (m *Match) Step(step *afterimage.Step) {
	now := uint32(step.Tick)
	if round := m.rounds.Single(); now >= round.EndsAt {
		m.startRound(Round{Number: round.Number + 1, EndsAt: now + roundTicks})
	}
	m.servePeers()
	m.attendTheDead(now)
	if now%restockTicks == 0 {
		m.restock()
	}

	// Clients predict these three in the same order.
	commands := Commands.In(step)
	for e, jeep := range m.jeeps.All() {
		drive(step, e, jeep, commands.For(e).Value)
	}
	for e, s := range m.soldiers.All() {
		if in := commands.For(e); act(step, e, s, in.Value) {
			m.shoot(step, e, in)
		}
	}
	for e, rocket := range Rockets.In(step).Simulated() {
		if by := m.Server.Owner(e); fly(step, e, rocket) || m.touchesEnemy(rocket) {
			m.explode(step, rocket, by)
			m.Server.Destroy(e)
		}
	}

	for e := range m.jeeps.All() {
		m.Server.SetOwner(e, m.Server.Owner(riderOf(step, e, driverSeat)))
	}
	m.fog.update(step)
}

func (m *Match) startRound(round Round) {
	m.Server.NewRoundKeeping(m.scores.Has)
	*m.rounds.Single() = round
	for i := range jeepCount {
		m.jeeps.Spawn(Jeep{Pos: m.openSpot(uint8(i % 2))})
	}
	for range pickupCount {
		m.restock()
	}
}

func (m *Match) restock() {
	if m.pickups.Len() < pickupCount {
		kind := [...]string{"ammo", "medkit"}[m.random.IntN(2)]
		m.Server.Sleep(m.pickups.Spawn(Pickup{Pos: m.openSpot(uint8(m.random.IntN(2))), Kind: kind}))
	}
}

// openSpot picks a place in a team's half.
func (m *Match) openSpot(team uint8) geom.Vec3 {
	for {
		p := geom.Vec3{X: m.random.Float32(), Z: 0.1 + 0.55*float32(team) + 0.25*m.random.Float32()}.Scale(levelSide)
		if !solid(p, jeepRadius) {
			return p
		}
	}
}

func (m *Match) servePeers() {
	for peer := range m.Server.Joined() {
		m.admit(peer)
	}
	for peer, line := range Chat.Received(m.Server) {
		score, _ := m.scores.Peek(m.scoreOf[peer])
		report(Chat.Send(m.Server.Everyone(), Line{score.Name, line.Text}))
	}
	for peer := range m.Server.Left() {
		delete(m.scoreOf, peer)
		for e := range m.jeeps.All() {
			if m.Server.Owner(e) == peer {
				m.Server.SetOwner(e, nil) // what a peer owns leaves with it
			}
		}
	}
}

// admit puts a peer in the smaller team.
func (m *Match) admit(peer *afterimage.Peer) {
	var sizes [2]int
	for _, score := range m.scores.All() {
		sizes[score.Team]++
	}
	m.joins++
	score := Score{Name: fmt.Sprint("player ", m.joins)}
	if sizes[1] < sizes[0] {
		score.Team = 1
	}
	m.scoreOf[peer] = m.scores.SpawnFor(peer, score)
	peer.SetZones(teamZones[score.Team])
	m.fog.assign(peer, score.Team)
}

// attendTheDead has each player without a soldier watch its team, until it is due a new one.
func (m *Match) attendTheDead(now uint32) {
	for e, score := range m.scores.All() {
		switch peer := m.Server.Owner(e); {
		case m.soldiers.Has(score.Soldier):
		case now < score.RespawnAt:
			peer.SpectateTeam(teamZones[score.Team])
		default:
			score.Soldier = m.soldiers.SpawnFor(peer, Soldier{
				Team: score.Team, Pos: m.openSpot(score.Team), Health: fullHealth, Bullets: fullBullets, Rockets: fullRockets,
			})
			m.Server.SetTeam(score.Soldier, teamZones[score.Team])
			peer.Spectate(nil)
			peer.Follow(score.Soldier)
		}
	}
}

func report(err error) {
	if err != nil {
		slog.Warn("a message was not sent", "error", err)
	}
}
