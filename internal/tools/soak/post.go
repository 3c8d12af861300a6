package soak

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/afterimage/afterimage"
)

// A letter is the body of every message. Its number finds the original in the sender's ledger.
type letter struct {
	About  afterimage.Entity
	Number int32
	Body   []byte `net:"len=3000"`
}

// The kinds of message. Each reliable one has a channel of its own.
const (
	news = iota
	chat
	rumour
	latest
	letterKinds
)

type post struct {
	letters   [letterKinds]afterimage.MessageType[letter]
	questions afterimage.RequestType[letter, letter]
	// replies are those that the server has put off until its next tick.
	replies []func()
}

func declarePost(s *afterimage.Schema) (p post) {
	for i, config := range [letterKinds]afterimage.MessageConfig{
		news: {}, chat: {Channel: "chat"},
		rumour: {Delivery: afterimage.Unreliable}, latest: {Delivery: afterimage.NewestOnly},
	} {
		config.Name, config.Sender = fmt.Sprint("letter", i), afterimage.FromAnyone
		p.letters[i] = afterimage.Messages[letter](s, config)
	}
	p.questions = afterimage.Requests[letter, letter](s)
	return p
}

// A ledger holds all that was sent to and by one player.
type ledger struct {
	down, up        [letterKinds]account
	asked, answered int
}

type account struct {
	entries []entry
	arrived int
}

type entry struct {
	about   *thing
	body    []byte
	tick    int64
	arrived bool
}

func (a *account) write(about *thing, name afterimage.Entity, body []byte, tick int64) letter {
	a.entries = append(a.entries, entry{about: about, body: body, tick: tick})
	return letter{About: name, Number: int32(len(a.entries) - 1), Body: body}
}

// settle checks a letter that has arrived, and returns its original.
func (g *game) settle(a *account, kind int, l letter) *entry {
	if int(l.Number) >= len(a.entries) || !bytes.Equal(l.Body, a.entries[l.Number].body) {
		g.fail(Delivery, "a message arrived that was never sent")
	}
	e := &a.entries[l.Number]
	if e.arrived || kind < rumour && int(l.Number) != a.arrived {
		g.fail(Delivery, "message %d of kind %d arrived twice or out of turn, after %d others", l.Number, kind, a.arrived)
	}
	e.arrived = true
	a.arrived++
	g.tally.Messages++
	return e
}

func drawLetter(d dice) (kind int, body []byte) {
	if kind = d.IntN(letterKinds); kind < rumour && d.oneIn(10) {
		return kind, d.bytes(3000)
	}
	return kind, d.bytes(20)
}

func (g *game) writePost() {
	d := g.dice
	for _, p := range g.present() {
		for d.oneIn(5) && len(g.alive) > 0 {
			kind, body := drawLetter(d)
			about := pick(d, g.alive[len(g.alive)-1], pick(d, g.alive...))
			g.must(Delivery, g.letters[kind].Send(p.Peer().Only(), p.down[kind].write(about, about.id, body, g.tick)))
		}
	}
}

func (g *game) readPost() {
	for _, reply := range g.replies {
		reply()
	}
	g.replies = nil
	for kind, letters := range g.letters {
		for peer, l := range letters.Received(g.server) {
			if p := playerOf(peer); p != nil {
				if e := g.settle(&p.up[kind], kind, l); l.About != 0 && (e.about == nil || l.About != e.about.id) {
					g.fail(Truth, "a player's message names the wrong thing")
				}
			}
		}
	}
}

var errOdd = errors.New("the number is odd")

// answer sends a question back: at once, a tick later, or as an error.
func (g *game) answer(peer *afterimage.Peer, question letter, reply func(letter, error)) {
	switch {
	case playerOf(peer) == nil || question.Number%2 == 1:
		reply(letter{}, errOdd)
	case question.Number%4 == 0:
		reply(question, nil)
	default:
		g.replies = append(g.replies, func() { reply(question, nil) })
	}
}

func (p *player) writePost() {
	g, d := p.game, p.dice
	if !g.stormy || !d.oneIn(8) {
		return
	}
	kind, body := drawLetter(d)
	if d.oneIn(4) {
		p.ask(body)
		return
	}
	about := pick(d, g.things...)
	g.must(Delivery, g.letters[kind].Tell(p.Client, p.up[kind].write(about, p.names[about], body, g.tick)))
}

func (p *player) ask(body []byte) {
	g, number, done := p.game, int32(p.asked), false
	p.asked++
	g.must(Delivery, g.questions.Ask(p.Client, letter{Number: number, Body: body}, time.Hour, func(l letter, err error) {
		right := err == nil && l.Number == number && bytes.Equal(l.Body, body)
		if number%2 == 1 {
			right = err != nil && err.Error() == errOdd.Error()
		}
		if ended := err != nil && (p.dismissed || p.dropped); done || !right && !ended {
			g.fail(Delivery, "request %d was answered twice or wrongly: %v", number, err)
		}
		done = true
		p.answered++
	}))
}

func (p *player) readPost() {
	g := p.game
	for kind, letters := range g.letters {
		for l := range letters.Heard(p.Client) {
			e := g.settle(&p.down[kind], kind, l)
			switch {
			case float64(e.tick) > p.Client.RenderTime():
				g.fail(Order, "a message was shown before its tick")
			case l.About != 0 && p.drawn[l.About] != e.about:
				g.fail(Order, "a message names an entity that is not on screen, or the wrong one")
			case l.About == 0 && p.seenThroughout(e.about, e.tick):
				g.fail(Order, "a message was shown without thing %d, which it names", e.about.now().Serial)
			}
		}
	}
}

// seenThroughout reports whether a thing has been in view from its birth or the join until now, so that it can have
// had no earlier appearance to wait for.
func (p *player) seenThroughout(t *thing, sent int64) bool {
	first := max(t.born, p.firstTick)
	for tick := first; tick <= p.game.tick; tick++ {
		if p.viewAt(tick, t.now().Serial).verdict != visible || t.history[tick-t.born].Parent != 0 {
			return false
		}
	}
	return first <= sent
}

func (p *player) missingPost() string {
	for _, a := range slices.Concat(p.down[:rumour], p.up[:rumour]) {
		if a.arrived < len(a.entries) {
			return fmt.Sprintf("%d of %d reliable messages have arrived", a.arrived, len(a.entries))
		}
	}
	if p.answered < p.asked {
		return "a request has no answer"
	}
	return ""
}
