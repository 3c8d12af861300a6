package test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/nettest"
)

// A Note is a message.
type Note struct {
	About afterimage.Entity
	N     int32
	Data  []byte `net:"len=8000000"`
}

// A post is a game with one type of Note for each config. It keeps what the server receives.
type post struct {
	*game[Dot]
	notes []afterimage.MessageType[Note]
	got   [][]Note // by type
}

var (
	reliable   = afterimage.MessageConfig{Sender: afterimage.FromAnyone}
	aside      = afterimage.MessageConfig{Sender: afterimage.FromAnyone, Channel: "aside"}
	unreliable = afterimage.MessageConfig{Sender: afterimage.FromAnyone, Delivery: afterimage.Unreliable}
	newestOnly = afterimage.MessageConfig{Sender: afterimage.FromAnyone, Delivery: afterimage.NewestOnly}
)

func newPost(t *testing.T, s setup, configs ...afterimage.MessageConfig) *post {
	g := &post{got: make([][]Note, len(configs))}
	s.declare = func(schema *afterimage.Schema) {
		for i, config := range configs {
			config.Name = fmt.Sprint("Note", i)
			g.notes = append(g.notes, afterimage.Messages[Note](schema, config))
		}
	}
	g.game = newGame[Dot](t, s)
	g.network.Step = func(*afterimage.Step) { g.collect() }
	return g
}

func (g *post) collect() {
	for i, kind := range g.notes {
		for _, note := range kind.Received(g.Server) {
			g.got[i] = append(g.got[i], note)
		}
	}
}

// A reader is a player who keeps what it hears.
type reader struct {
	*player[Dot]
	got [][]Note
}

func (g *post) reader() *reader {
	r := &reader{g.join(), make([][]Note, len(g.notes))}
	r.OnFrame = func() {
		for i, kind := range g.notes {
			r.got[i] = slices.AppendSeq(r.got[i], kind.Heard(r.Client))
		}
	}
	return r
}

// exchange sends a note of a type both ways.
func (g *post) exchange(r *reader, kind int, note Note) {
	g.t.Helper()
	check(g.t, errors.Join(g.notes[kind].Send(r.Peer().Only(), note), g.notes[kind].Tell(r.Client, note)))
}

func numbers(notes []Note) (ns []int32) {
	for _, note := range notes {
		ns = append(ns, note.N)
	}
	return ns
}

func upTo(n int32) (ns []int32) {
	for i := range n {
		ns = append(ns, i)
	}
	return ns
}

func fails(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func TestEachDeliveryKeepsItsPromiseBothWays(t *testing.T) {
	g := newPost(t, setup{profile: nettest.Awful}, reliable, unreliable, newestOnly)
	r := g.reader()
	g.run(2 * second)
	for n := range int32(300) {
		for kind := range g.notes {
			g.exchange(r, kind, Note{N: n})
		}
		g.tick()
	}
	g.run(8 * second)
	for _, got := range [][][]Note{g.got, r.got} {
		equal(t, "reliable", numbers(got[0]), upTo(300))
		loose, newest := numbers(got[1]), numbers(got[2])
		between(t, "unreliable", len(loose), 190, 260)
		equal(t, "without repeats", len(slices.Compact(slices.Sorted(slices.Values(loose)))), len(loose))
		between(t, "newest only", len(newest), 120, len(loose))
		equal(t, "which never go back", slices.IsSorted(newest), true)
	}
}

func TestNewestOnlyGoesByEntity(t *testing.T) {
	g := newPost(t, setup{}, newestOnly)
	r, a, b := g.reader(), g.Spawn(Dot{}), g.Spawn(Dot{})
	for n, e := range []afterimage.Entity{a, b, a} {
		check(t, g.notes[0].Send(g.Everyone(), Note{About: e, N: int32(n)}))
	}
	g.run(second)
	equal(t, "notes", r.got[0], []Note{{About: r.nameOf(a), N: 2}, {About: r.nameOf(b), N: 1}})
}

func TestRecipientsAndEchoes(t *testing.T) {
	g := newPost(t, setup{}, reliable, afterimage.MessageConfig{Sender: afterimage.FromAnyone, Echo: true})
	a, b, c, e := g.reader(), g.reader(), g.reader(), g.Spawn(Dot{})
	b.Peer().SetZones("red")
	a.Peer().Hide(e)
	for n, to := range []afterimage.Recipients{
		g.Everyone(), a.Peer().Only(), g.Everyone().Except(b.Peer()), g.InZone("red"), g.ViewersOf(e),
		g.Everyone().Except(a.Peer()).Except(c.Peer()),
	} {
		check(t, g.notes[0].Send(to, Note{N: int32(n)}))
	}
	check(t, g.notes[1].Send(c.Peer().Only(), Note{N: 8}))
	check(t, g.notes[1].Tell(a.Client, Note{N: 9}))
	g.run(second)
	equal(t, "heard", [][]int32{numbers(a.got[0]), numbers(b.got[0]), numbers(c.got[0])},
		[][]int32{{0, 1, 2}, {0, 3, 4, 5}, {0, 2, 4}})
	equal(t, "echoed", [][]int32{numbers(g.got[1]), numbers(a.got[1]), numbers(b.got[1]), numbers(c.got[1])},
		[][]int32{{8, 9}, {9}, nil, {8}})
}

func TestZoneRecipientsFollowTheirZones(t *testing.T) {
	g := newPost(t, setup{}, reliable)
	a, b, c := g.reader(), g.reader(), g.reader()
	send := func(n int32, to afterimage.Recipients) { check(t, g.notes[0].Send(to, Note{N: n})) }
	for _, r := range []*afterimage.Peer{a.Peer(), b.Peer(), c.Peer()} {
		r.SetZones("red", "blue")
	}
	send(1, g.InZone("red").Except(nil, a.Peer()))
	b.Peer().SetZones("blue")
	send(2, g.InZone("red"))
	g.run(second)
	c.Peer().Kick("")
	a.Peer().SetZones()
	send(3, g.InZone("blue"))
	g.run(second)
	equal(t, "heard", [][]int32{numbers(a.got[0]), numbers(b.got[0]), numbers(c.got[0])}, [][]int32{{2}, {1, 3}, {1, 2}})
}

func TestOnlyThoseAllowedMaySend(t *testing.T) {
	g := newPost(t, setup{}, afterimage.MessageConfig{}, afterimage.MessageConfig{Sender: afterimage.FromOwner})
	r := g.reader()
	own, other := g.SpawnFor(r.Peer(), Dot{}), g.Spawn(Dot{})
	g.run(second)
	mentions(t, g.notes[0].Tell(r.Client, Note{}), "only the server")
	for _, e := range []afterimage.Entity{other, 0, own} {
		check(t, g.notes[1].Tell(r.Client, Note{About: r.nameOf(e)}))
	}
	g.run(second)
	equal(t, "received", g.got[1], []Note{{About: own}})
}

func TestOversizedMessagesAndFullQueuesFailAtTheCall(t *testing.T) {
	small := afterimage.MessageConfig{MaxBytes: 100}
	g := newPost(t, setup{server: afterimage.ServerConfig{MaxQueuedBytes: 10_000}}, reliable, unreliable, small)
	r, limited := g.reader(), g.joinWith(afterimage.ClientConfig{MaxQueuedBytes: 10_000})
	for kind, size := range []int{5 << 20, 1200, 101} {
		fails(t, g.notes[kind].Send(g.Everyone(), Note{Data: g.noise(size)}), afterimage.ErrTooLarge)
	}
	note := Note{Data: g.noise(6000)}
	for _, want := range []error{nil, afterimage.ErrQueueFull} {
		fails(t, g.notes[0].Send(r.Peer().Only(), note), want)
		fails(t, g.notes[0].Tell(limited.Client, note), want)
	}
	g.run(3 * second)
	equal(t, "delivered", []int{len(r.got[0]), len(g.got[0])}, []int{1, 1})

	// One of several cannot be spared a reliable message, so it has to go.
	check(t, g.notes[0].Send(r.Peer().Only(), note))
	fails(t, g.notes[0].Send(g.Everyone(), note), afterimage.ErrQueueFull)
	mentions(t, r.Peer().Err(), "too many messages")
	check(t, limited.Peer().Err())
}

func TestFloodFromAClientIsSlowedAndLosesNothing(t *testing.T) {
	g := newPost(t, setup{server: afterimage.ServerConfig{MaxQueuedBytes: 10_000}}, reliable)
	r, packed := g.reader(), Note{Data: make([]byte, 1<<20)}
	for n := range int32(10_000) {
		if note := (Note{N: n}); n < 5 {
			packed.N = n
			check(t, g.notes[0].Tell(r.Client, packed))
		} else {
			check(t, g.notes[0].Tell(r.Client, note))
		}
	}
	g.run(500 * ms)
	between(t, "megabytes inflated in ten ticks", len(g.got[0]), 1, 3)
	g.until(30*second, "the flood", func() bool { return len(g.got[0]) >= 10_000 })
	equal(t, "notes", numbers(g.got[0]), upTo(10_000))
}

func TestLargeMessageHoldsUpNeitherStateNorOtherChannels(t *testing.T) {
	g := newPost(t, setup{profile: nettest.Clean, server: afterimage.ServerConfig{Budget: 10_000}}, reliable, aside)
	r, e, data := g.reader(), g.Spawn(Dot{}), g.noise(15_000)
	g.run(second)
	big := g.crates.Spawn(Crate{Data: g.noise(15_000)})
	g.exchange(r, 0, Note{Data: data})
	g.exchange(r, 0, Note{N: 1})
	g.exchange(r, 1, Note{N: 2})
	g.edit(e).Tag = 1
	g.run(300 * ms)
	equal(t, "early", []int{int(r.find(e).Tag), len(r.got[0]), len(r.got[1]), len(g.got[1])}, []int{1, 0, 1, 1})
	g.run(4 * second)
	equal(t, "at both ends", [][]Note{r.got[0], g.got[0]}, slices.Repeat([][]Note{{{Data: data}, {N: 1}}}, 2))
	crate, _ := r.crates.Single()
	equal(t, "the large entity", crate.Data, g.crate(big).Data)
}

func TestFourMebibytesAreCompressedAndArrive(t *testing.T) {
	g := newPost(t, setup{profile: nettest.Average}, reliable)
	r, data := g.reader(), bytes.Repeat(g.noise(4096), 1024)
	g.exchange(r, 0, Note{Data: data})
	g.until(20*second, "the message", func() bool { return len(r.got[0]) == 1 && len(g.got[0]) == 1 })
	equal(t, "intact", bytes.Equal(r.got[0][0].Data, data) && bytes.Equal(g.got[0][0].Data, data), true)
	between(t, "bytes", r.Down.BytesSent()+r.Up.BytesSent(), 8192, 200_000)
}

func TestStateAndEachKindOfMailShareABudget(t *testing.T) {
	skipIfRacing(t)
	for _, budget := range []int{1000, 20_000} {
		g := newPost(t, setup{profile: nettest.Clean, server: afterimage.ServerConfig{Budget: budget}},
			reliable, unreliable)
		stir(g.game, budget/20, 50)
		r, move := g.reader(), g.network.Step
		g.network.Step = func(s *afterimage.Step) {
			move(s)
			check(t, g.notes[0].Send(g.Everyone(), Note{Data: g.noise(budget / 20)}))
			check(t, g.notes[1].Send(g.Everyone(), Note{Data: g.noise(800)}))
		}
		const seconds = 20
		sent := g.bytesIn(r.player, seconds*second)
		between(t, "bytes", sent, int64(budget*seconds*9/10), int64(budget*seconds+1200))
		share := func(bytes int) float64 { return float64(bytes) / float64(sent) }
		sure, loose := share(len(r.got[0])*budget/20), share(len(r.got[1])*800)
		between(t, "reliable share", sure, 0.12, 0.35)
		between(t, "unreliable share", loose, 0.12, 0.35)
		between(t, "share of all mail", sure+loose, 0.35, 0.6)
	}
}

func TestMessageWaitsForTheSpawnThatItNames(t *testing.T) {
	g := newPost(t, setup{profile: nettest.Bad, server: afterimage.ServerConfig{Budget: 1500}}, reliable)
	r := g.reader()
	for i := range 2000 {
		g.Spawn(Dot{Pos: g.somewhere(20), Tag: int32(i)})
	}
	far, large := g.Spawn(Dot{Pos: at(900)}), g.crates.Spawn(Crate{Data: g.noise(2000)})
	hidden, doomed := g.Spawn(Dot{}), g.Spawn(Dot{})
	r.Peer().Hide(hidden)
	for _, e := range []afterimage.Entity{far, hidden, doomed, large} {
		check(t, g.notes[0].Send(g.Everyone(), Note{About: e}))
	}
	g.Destroy(doomed)
	g.until(10*second, "the notes", func() bool { return len(r.got[0]) == 4 })
	between(t, "others that came first", r.Len(), 1, 1500)
	for i, want := range []afterimage.Entity{far, 0, 0, large} {
		equal(t, "subject", r.ServerEntity(r.got[0][i].About), want)
	}
}

func TestMessageSentBeforeTheFirstPacketWaits(t *testing.T) {
	g := newPost(t, setup{profile: nettest.Bad}, reliable)
	p := g.connect(afterimage.ClientConfig{})
	check(t, g.notes[0].Tell(p.Client, Note{N: 1}))
	g.run(2 * second)
	equal(t, "received", numbers(g.got[0]), []int32{1})
}

func TestMessageAfterSeventyThousandPacketsIsPrompt(t *testing.T) {
	skipIfRacing(t)
	g := newPost(t, setup{tickRate: 60, profile: nettest.Clean}, reliable, unreliable)
	r := g.reader()
	g.exchange(r, 0, Note{})
	for range 70_000 {
		g.exchange(r, 1, Note{})
		g.tick()
		g.got[1], r.got[1] = nil, nil
	}
	g.exchange(r, 0, Note{N: 1})
	g.run(120 * time.Millisecond)
	equal(t, "at both ends", [][]int32{numbers(g.got[0]), numbers(r.got[0])}, [][]int32{{0, 1}, {0, 1}})
}
