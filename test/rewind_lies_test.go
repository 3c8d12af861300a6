package test

import (
	"math"
	"testing"
	"time"
	"unsafe"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/uplink"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/transport/pipe"
	"github.com/afterimage/afterimage/nettest"
)

// A pictureLie is told by discarding packets, since that gives just the Acks of a client that lies about them.
type pictureLie struct {
	// The client admits to nothing for so many ticks of each 120, or to so few bytes a second.
	deaf   int64
	budget int
}

// ages returns the greatest age of the view time and of a sample that is judged by, and the most that they differ.
func (lie pictureLie) ages(t *testing.T, config afterimage.ClientConfig) (view, sample, beyond time.Duration) {
	g, triggers := newGallery[Dot](t, setup{tickRate: 60, profile: nettest.Average, seed: 1})
	p := g.joinWith(config)
	triggers.Outbox(p.Client).Set(Trigger{})
	for i := range 20 {
		g.Spawn(Dot{Pos: at(float32(i))})
	}
	g.run(3 * second)
	p.Peer().SetBudget(lie.budget)
	since := func(then, now float64) time.Duration { return time.Duration(math.Round((now-then)*1000/60)) * ms }
	g.network.Step = func(s *afterimage.Step) {
		p.Down.SetOutage(s.Tick%120 < lie.deaf)
		in, now := triggers.In(s).From(p.Peer()), float64(s.Tick)
		for e, d := range g.All() {
			// The tag dates a sample. A dot takes cover just as the client goes deaf, which dates what is blended in.
			moved := s.Tick / 120 * 120
			d.Tag, d.Pos.Z = int32(s.Tick), float32(moved/120%2)
			then, _ := g.Rewound(in.Rewind, e)
			from := float64(then.Tag)
			if math.Abs(float64(then.Pos.Z-d.Pos.Z)) > 0.05 {
				from = min(from, float64(moved+1)) // the first tick to show that it has stopped
			}
			if s.Tick > 300 {
				view, sample, beyond = max(view, since(in.ViewTime, now)), max(sample, since(from, now)), max(beyond, since(from, in.ViewTime))
			}
		}
	}
	g.run(20 * second)
	return view, sample, beyond
}

func TestMeasureWhatLyingAboutThePictureGains(t *testing.T) {
	skipIfRacing(t)
	for name, lie := range map[string]pictureLie{
		"true acks": {}, "claimed loss": {deaf: 30}, "withheld acks": {deaf: 90}, "a starved link": {budget: 700},
	} {
		// A client that claims a view time a second old is granted the bound.
		bound, oldest, beyond := lie.ages(t, afterimage.ClientConfig{Delay: 900 * ms})
		view, sample, _ := lie.ages(t, afterimage.ClientConfig{})
		t.Logf("%s: view time %v and sample %v; with an old view time, %v and %v", name, view, sample, bound, oldest)
		between(t, name+": a sample's age beyond the bound", beyond, 0, 250*ms)
		between(t, name+": a sample's age with a true view time", sample, 0, bound+250*ms)
		between(t, name+": the bound", bound, 0, 500*ms)
	}
}

func TestMeasureWhatLyingAboutTheEyeGains(t *testing.T) {
	binding, err := bind.Compile[Trigger](bind.Options{Use: schema.ForInput})
	check(t, err)
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	farBehind := []uplink.Drawn{{Pos: [3]float32{-1e6}}}
	const tickOfTravel = gunnerSpeed / 60.0
	for _, c := range []struct {
		name          string
		x             int8
		lead          float64 // from a view time 5 ticks old
		older, waited int64   // ticks
		drawn         []uplink.Drawn
		// The eye may be so far behind and ahead of the gunner after its step.
		behind, ahead float32
	}{
		{name: "a lead into the future", x: 1, lead: 1000, behind: tickOfTravel},
		{name: "a place far ahead", x: 1, lead: 1000, drawn: []uplink.Drawn{{Pos: [3]float32{1e6}}}, ahead: 3 * tickOfTravel},
		{name: "a place far behind", x: 1, lead: 0.1, drawn: farBehind, behind: 8 * tickOfTravel},
		{name: "a lead into the past", x: 1, lead: 0.1, older: 20, drawn: farBehind, behind: (1 + 6 + 3) * tickOfTravel},
		// These are held only by the bound on the view time, which is under 200 ms on a link with no delay,
		// and the second by 250 ms more, since this client acknowledges nothing.
		{name: "a press that waited", x: 1, lead: 0.1, older: 20, waited: 20, drawn: farBehind, behind: (12 + 3) * tickOfTravel},
		{name: "no prediction", x: 1, older: 20, behind: (12 + 15) * tickOfTravel},
		{name: "a place aside, at rest", lead: 5, drawn: []uplink.Drawn{{Pos: [3]float32{0, 0, 5}}}},
		{name: "no number", x: 1, lead: 5, drawn: []uplink.Drawn{{Pos: [3]float32{nan, inf}}}},
		{name: "another's slot", x: 1, lead: 5, drawn: []uplink.Drawn{{Slot: 900, Pos: [3]float32{5}}}, behind: tickOfTravel},
	} {
		g, triggers := newGallery[Gunner](t, setup{tickRate: 60, entity: ownerPredicts})
		near, far := pipe.New()
		g.Accept(far, nil)
		g.tick()
		var e afterimage.Entity
		for peer := range g.Peers() {
			e = g.SpawnFor(peer, Gunner{})
		}
		sender := uplink.NewSender(0, 1150, 60, 0)
		sender.Send = near.Send
		packed, _ := binding.Marshal(nil, nil, unsafe.Pointer(&Trigger{X: c.x, Fire: true}), nil)
		presses, shots, farthest := uint8(0), 0, float32(0)
		g.network.Step = func(s *afterimage.Step) {
			in := triggers.In(s).For(e)
			if strafeGunner(s, e, g.edit(e), in.Value); in.Value.Fire && s.Tick > 30 {
				eye, _ := in.Rewind.Transform(e)
				between(t, c.name+": metres ahead", eye.Pos.X-g.edit(e).Pos.X, -c.behind-0.01, c.ahead+0.01)
				between(t, c.name+": metres aside", eye.Pos.Z, 0, 0)
				shots, farthest = shots+1, max(farthest, eye.Pos.Distance(g.edit(e).Pos))
			}
			next := &uplink.Input{Tick: s.Tick + 1, View: float64(s.Tick - 4 - c.older), Packed: packed}
			next.Lead, next.Waited, next.Drawn = c.lead, c.waited, c.drawn
			presses++
			sender.Begin(new(link.Ack), false)
			sender.Inputs(0, []*uplink.Input{next})
			sender.Press(presses, 0, next)
			sender.End(time.Time{})
		}
		g.run(second)
		t.Logf("%s: the eye is up to %.2f m from the gunner", c.name, farthest)
		between(t, "shots", shots, 25, 35)
	}
}
