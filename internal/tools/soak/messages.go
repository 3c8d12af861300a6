package soak

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/afterimage/afterimage"
)

// A messageBody is what every message holds. Its number finds the original in the sender's log.
type messageBody struct {
	About  afterimage.Entity
	Number int32
	Body   []byte `net:"len=3000"`
}

// The kinds of message. Each reliable one has a channel of its own.
const (
	reliable = iota
	reliableChat
	unreliable
	newestOnly
	messageKinds
)

func (v *release) declareMessages() {
	for i, config := range [messageKinds]afterimage.MessageConfig{
		reliable: {}, reliableChat: {Channel: "chat"},
		unreliable: {Delivery: afterimage.Unreliable}, newestOnly: {Delivery: afterimage.NewestOnly},
	} {
		config.Name, config.Sender = fmt.Sprint("message", i), afterimage.FromAnyone
		v.messages[i] = afterimage.Messages[messageBody](v.schema, config)
	}
	v.requests = afterimage.Requests[messageBody, messageBody](v.schema)
}

// A messageLog holds what was sent of one kind, one way, for one player.
type messageLog struct {
	entries []sentMessage
	arrived int
}

type sentMessage struct {
	about   *entity
	body    []byte
	tick    int64
	arrived bool
}

func (log *messageLog) add(about *entity, id afterimage.Entity, body []byte, tick int64) messageBody {
	log.entries = append(log.entries, sentMessage{about: about, body: body, tick: tick})
	return messageBody{About: id, Number: int32(len(log.entries) - 1), Body: body}
}

// checkReceived checks a message that has arrived, and returns its original.
func (g *game) checkReceived(log *messageLog, kind int, l messageBody) *sentMessage {
	if int(l.Number) >= len(log.entries) || !bytes.Equal(l.Body, log.entries[l.Number].body) {
		g.fail(Delivery, "a message arrived that was never sent")
	}
	e := &log.entries[l.Number]
	if e.arrived || kind < unreliable && int(l.Number) != log.arrived {
		g.fail(Delivery, "message %d of kind %d arrived twice or out of order, after %d others", l.Number, kind, log.arrived)
	}
	e.arrived = true
	log.arrived++
	g.stats.Messages++
	return e
}

func drawMessage(r rng) (kind int, body []byte) {
	kind = r.IntN(messageKinds)
	if kind < unreliable && r.oneIn(10) {
		return kind, r.bytes(3000)
	}
	return kind, r.bytes(20)
}

func (g *game) sendMessages() {
	r := g.rng
	for _, p := range g.present() {
		for r.oneIn(5) && len(g.alive) > 0 {
			kind, body := drawMessage(r)
			about := pick(r, g.alive[len(g.alive)-1], pick(r, g.alive...))
			g.must(Delivery, g.messages[kind].Send(p.Peer().Only(), p.down[kind].add(about, about.id, body, g.tick)))
		}
	}
}

func (g *game) readMessages() {
	for _, reply := range g.replies {
		reply()
	}
	g.replies = nil
	for kind, messages := range g.messages {
		for peer, l := range messages.Received(g.server) {
			if p := playerOf(peer); p != nil {
				if e := g.checkReceived(&p.up[kind], kind, l); l.About != 0 && (e.about == nil || l.About != e.about.id) {
					g.fail(Truth, "a player's message names the wrong entity")
				}
			}
		}
	}
}

var errOdd = errors.New("the number is odd")

// answer echoes a request: at once, a tick later, or as an error.
func (g *game) answer(peer *afterimage.Peer, request messageBody, reply func(messageBody, error)) {
	switch {
	case playerOf(peer) == nil || request.Number%2 == 1:
		reply(messageBody{}, errOdd)
	case request.Number%4 == 0:
		reply(request, nil)
	default:
		g.replies = append(g.replies, func() { reply(request, nil) })
	}
}

func (p *player) sendMessages() {
	g, r := p.game, p.rng
	if !g.faulty || p.Peer().Err() != nil || !r.oneIn(8) { // after a kick, a send may fail before Update does
		return
	}
	kind, body := drawMessage(r)
	if r.oneIn(4) {
		p.ask(body)
		return
	}
	about := pick(r, g.entities...)
	g.must(Delivery, p.own.messages[kind].Tell(p.Client, p.up[kind].add(about, p.clientIDs[about], body, g.tick)))
}

func (p *player) ask(body []byte) {
	g, number, done := p.game, int32(p.asked), false
	p.asked++
	g.must(Delivery, p.own.requests.Ask(p.Client, messageBody{Number: number, Body: body}, time.Hour, func(l messageBody, err error) {
		right := err == nil && l.Number == number && bytes.Equal(l.Body, body)
		if number%2 == 1 {
			right = err != nil && err.Error() == errOdd.Error()
		}
		if ended := err != nil && (p.mayEnd || p.dropped); done || !right && !ended {
			g.fail(Delivery, "request %d was answered twice or wrongly: %v", number, err)
		}
		done = true
		p.answered++
	}))
}

func (p *player) readMessages() {
	g := p.game
	for kind, messages := range p.own.messages {
		for l := range messages.Heard(p.Client) {
			e := g.checkReceived(&p.down[kind], kind, l)
			switch {
			case kind < unreliable && p.Peer().Err() != nil && l.About == 0: // no state follows a kick
			case float64(e.tick) > p.Client.RenderTime() && (kind >= unreliable || p.Peer().Err() == nil):
				g.fail(Order, "a message was shown before its tick")
			case l.About != 0 && p.drawn[l.About] != e.about:
				g.fail(Order, "a message names an entity that is not on screen, or the wrong one")
			case l.About == 0 && p.seenThroughout(e.about, e.tick):
				g.fail(Order, "a message was shown without entity %d, which it names", e.about.latest().Serial)
			}
		}
	}
}

// seenThroughout reports whether an entity has been in view from its birth or the join until now, so that it can have
// had no earlier appearance to wait for.
func (p *player) seenThroughout(ent *entity, sent int64) bool {
	first := max(ent.born, p.firstTick)
	for tick := first; tick <= p.game.tick; tick++ {
		if p.relationAt(tick, ent.latest().Serial).visibility != visible || ent.history[tick-ent.born].Parent != 0 {
			return false
		}
	}
	return first <= sent
}
