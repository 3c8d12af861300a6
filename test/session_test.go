package test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/nettest"
)

func reasonOf(err error) string {
	if disconnect, ok := errors.AsType[*afterimage.DisconnectError](err); ok {
		return disconnect.Reason
	}
	return fmt.Sprint("no disconnect: ", err)
}

func TestLeaveArrivesInTheTickBeforeThePeersEntitiesGo(t *testing.T) {
	for want, leave := range map[string]func(*player[Unit]){
		"the client left":            func(p *player[Unit]) { p.Client.Close() },
		"cheating":                   func(p *player[Unit]) { p.Peer().Kick("cheating") },
		"":                           func(p *player[Unit]) { p.Peer().Kick("") },
		reasonOf(nettest.ErrDropped): func(p *player[Unit]) { p.Drop() },
	} {
		g := newGame[Unit](t, setup{profile: nettest.Average, server: afterimage.ServerConfig{ResumeGrace: -1}})
		p, witness := g.join(), g.join()
		avatar, gift := g.SpawnFor(p.Peer(), Unit{Tag: 1}), g.SpawnFor(p.Peer(), Unit{Tag: 2})
		events, leaves := logEvents(witness), 0
		g.settle()
		g.network.Step = func(*afterimage.Step) {
			for peer := range g.Left() {
				leaves++
				equal(t, "owned", slices.Collect(peer.Owned()), []afterimage.Entity{avatar, gift})
				equal(t, "still the owner", g.Owner(avatar) == peer, true)
				g.SetOwner(gift, nil)
			}
		}
		leave(p)
		g.run(second)
		equal(t, "leaves and peers", [2]int{leaves, len(slices.Collect(g.Peers()))}, [2]int{1, 1})
		equal(t, "reasons", [2]string{reasonOf(p.Peer().Err()), reasonOf(p.Err())}, [2]string{want, want})
		equal(t, "events", events.String(), "+1 +2 x1 ")
	}
}

func TestPeerKickedAsItJoinsLeavesInTheNextTick(t *testing.T) {
	g := newGame[Dot](t, setup{})
	var story []string
	g.network.Step = func(s *afterimage.Step) {
		for peer := range g.Left() {
			story = append(story, fmt.Sprint(peer.Data(), " left in ", s.Tick))
		}
		for peer := range g.Joined() {
			story = append(story, fmt.Sprint(peer.Data(), " joined in ", s.Tick))
			peer.Kick("full")
		}
	}
	_, err := g.network.Join("guest", afterimage.ClientConfig{})
	check(t, err)
	g.run(second)
	equal(t, "story", story, []string{"guest joined in 1", "guest left in 2"})
}

func TestCloseTellsEveryoneAndRunsOneLastStep(t *testing.T) {
	for name, when := range map[string]func(*game[Dot], func()){
		"between ticks": func(_ *game[Dot], f func()) { f() },
		"when posted":   func(g *game[Dot], f func()) { g.Post(f) },
		"in a step":     func(g *game[Dot], f func()) { g.network.Step = func(*afterimage.Step) { f() } },
	} {
		t.Run(name, func(t *testing.T) {
			g := newGame[Dot](t, setup{profile: nettest.Average})
			players := []*player[Dot]{g.join(), g.connect(afterimage.ClientConfig{})}
			var left []int
			when(g, func() {
				g.Close("game over", func(*afterimage.Step) { left = append(left, len(slices.Collect(g.Left()))) })
			})
			g.run(second)
			players = append(players, g.connect(afterimage.ClientConfig{}))
			g.run(second)
			equal(t, "peers in each last step", left, []int{map[bool]int{true: 1, false: 2}[name == "between ticks"]})
			for _, p := range players {
				equal(t, "reason", reasonOf(p.Err()), "game over")
			}
		})
	}
}

func TestMismatchesAreRefusedByName(t *testing.T) {
	g := newGame[Dot](t, setup{})
	type Dot struct {
		Pos geom.Vec2 `net:"position,step=0.01"`
		Tag int32
	}
	other := newGame[Dot](t, setup{})
	_, err := connect.Local(g.Server, other.schema, nil, afterimage.ClientConfig{})
	mentions(t, err, "schema differs", "Dot", "Pos")
	_, err = g.Greet([]byte(`{"protocol":999}`))
	mentions(t, err, "protocol version 999")
	_, err = g.Greet([]byte("hello"))
	mentions(t, err, "not valid")

	client, err := afterimage.NewClient(g.schema, afterimage.ClientConfig{})
	check(t, err)
	mentions(t, client.Update(time.Time{}), "not been started")
	welcome, err := other.Greet(fmt.Appendf(nil, `{"protocol":%d}`, wire.Version))
	check(t, err)
	mentions(t, client.Start(nil, welcome), "schema differs")
	mentions(t, client.Start(nil, fmt.Appendf(nil, `{"protocol":%d}`, wire.Version)), "schema")
}

func TestBadSettingsAreRefusedByName(t *testing.T) {
	for word, config := range map[string]afterimage.ServerConfig{
		"SendRate": {SendRate: 21}, "MaxDatagram": {MaxDatagram: 100}, "Workers": {Workers: -1},
		"ViewRadius": {ViewRadius: -1}, "Hysteresis": {Hysteresis: 1}, "Budget": {Budget: 5},
		"Tier": {Tiers: []afterimage.Tier{{}}}, "Slowdown": {Slowdowns: []afterimage.Slowdown{{}}},
		"Tolerance": {Tolerance: afterimage.Tolerance{Distance: float32(math.NaN())}},
	} {
		_, err := afterimage.NewServer(afterimage.NewSchema("test", 20), config)
		mentions(t, err, word)
	}
	schema := afterimage.NewSchema("test", 129)
	afterimage.Entities[struct{ Next *int }](schema)
	_, err := afterimage.NewClient(schema, afterimage.ClientConfig{})
	mentions(t, err, "tick rate", "Next")
}
