package game

import (
	"cmp"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/nettest"
)

// A rig is a match on a virtual network.
type rig struct {
	*Match
	t       *testing.T
	network *nettest.Network
	// beforeStep, if set, runs before the match in each tick.
	beforeStep func(*afterimage.Step)
}

type guest struct {
	*Player
	link *nettest.Player
}

func newRig(t *testing.T, network nettest.Config, config afterimage.ServerConfig) *rig {
	config.Workers = 1
	match, err := NewMatch(config)
	check(t, err)
	r := &rig{Match: match, t: t, network: nettest.New(Schema, match.Server, network)}
	r.network.Step = func(step *afterimage.Step) {
		if r.beforeStep != nil {
			r.beforeStep(step)
		}
		match.Step(step)
	}
	return r
}

func onNetwork(t *testing.T, profile nettest.Profile) *rig {
	return newRig(t, nettest.Config{Profile: profile, Seed: 1}, afterimage.ServerConfig{})
}

func (r *rig) connect() guest {
	link, err := r.network.Join(nil, ClientConfig)
	check(r.t, err)
	return guest{NewPlayer(link.Client), link}
}

// join adds a player who stands still, and gives its clocks three seconds to settle.
func (r *rig) join() guest {
	g := r.connect()
	g.Steer(Command{})
	r.run(3 * time.Second)
	return g
}

// addBot calls after at the end of each of the bot's frames.
func (r *rig) addBot(seed uint64, after func(*Bot, *nettest.Player)) guest {
	g := r.connect()
	bot := NewBot(g.Player, seed)
	g.link.OnFrame = func() {
		check(r.t, cmp.Or(bot.Watch(r.network.Now()), bot.Think()))
		after(bot, g.link)
	}
	return g
}

func (r *rig) run(d time.Duration) { r.t.Helper(); check(r.t, r.network.Run(d)) }

// soldierOf returns the server's soldier for a peer, or nil.
func (r *rig) soldierOf(p *afterimage.Peer) (afterimage.Entity, *Soldier) {
	score, _ := r.scores.Peek(r.scoreOf[p])
	s, _ := r.soldiers.Get(score.Soldier)
	return score.Soldier, s
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func between[V cmp.Ordered](t *testing.T, what string, got, low, high V) {
	t.Helper()
	if inside := low <= got && got <= high; !inside {
		t.Errorf("%s: got %v, want %v to %v", what, got, low, high)
	}
}

func percent(part, whole int) float64 { return 100 * float64(part) / float64(whole) }
