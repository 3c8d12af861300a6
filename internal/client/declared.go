package client

import (
	"errors"
	"slices"

	"github.com/afterimage/afterimage/internal/client/input"
	"github.com/afterimage/afterimage/internal/client/interpolate"
	"github.com/afterimage/afterimage/internal/client/predict"
	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/registry"
)

// The client works with the server's types, in the server's order. This file leads from the game's handles to those.

// absent is the index of a type that the server lacks.
const absent = -1

// declared is what the game has declared. Its lists are by the game's own indexes.
type declared struct {
	own         *registry.Types
	ownViews    []*View
	ownOutboxes []*Outbox
	ownMessages []*registry.Message // the server's, or nil
}

func (c *Client) declare(own *registry.Types) {
	c.own = own
	for _, t := range own.Entities {
		c.ownViews = append(c.ownViews, c.newView(t))
	}
	for range own.Inputs {
		c.ownOutboxes = append(c.ownOutboxes, &Outbox{client: c})
	}
}

func (c *Client) newView(t *registry.Entity) *View {
	return &View{client: c, of: t, drawn: &interpolate.TypeView{Binding: t.Binding}}
}

// terms are what a client and one server have agreed on.
type terms struct {
	// types are the server's, bound to the game's structs. Before Start they are the game's own.
	types   *registry.Types
	changes []schema.Change
	// welcome is the server's, and text is that as it came. Before Start it has the client's own schema, and the tick rate
	// as its send rate.
	welcome wire.Handshake
	text    []byte
	cadence clock.Cadence
}

func newTerms(types *registry.Types, welcome wire.Handshake) *terms {
	return &terms{types: types, welcome: welcome, cadence: clock.Cadence{TickRate: welcome.Schema.TickRate, SendRate: welcome.SendRate}}
}

// termsOf takes on a server's welcome, unless the two cannot play together.
func (c *Client) termsOf(welcome []byte) (*terms, error) {
	h, err := wire.ParseHandshake(welcome, "server")
	if err != nil {
		return nil, err
	}
	if h.Schema == nil {
		return nil, errors.New("the server's welcome holds no schema")
	}
	if err := CheckWelcome(&h); err != nil {
		return nil, err
	}
	changes, err := schema.Compare(h.Schema, &c.own.Described)
	if err == nil {
		err = schema.Refusal(changes, c.config.ExactSchema)
	}
	if err != nil {
		return nil, err
	}
	types := c.own
	if len(changes) > 0 {
		adapted, err := c.own.Adapt(h.Schema)
		if err != nil {
			return nil, err
		}
		types = adapted.Types()
	}
	h.Schema = &types.Described
	t := newTerms(types, h)
	t.changes, t.text = changes, slices.Clone(welcome)
	return t, nil
}

// use keeps the Views and Outboxes that the game holds. Types that it lacks get ones that nobody reads.
func (c *Client) use(agreed *terms) {
	types := agreed.types
	c.terms, c.views, c.outboxes = agreed, make([]*View, len(types.Entities)), make([]*Outbox, len(types.Inputs))
	c.recorder, c.inboxes = input.NewRecorder(len(types.Inputs)), make([]message.Inbox[struct{}], len(types.Messages))
	c.recorder.Restart(uint8(types.FirstSeq))
	c.ownMessages, c.predictor.Sets = make([]*registry.Message, len(c.own.Messages)), make([]*predict.TypeSet, len(c.views))
	registry.Pair(c.own.Messages, types.Messages, func(mine, theirs *registry.Message) { c.ownMessages[mine.Index] = theirs })

	for _, v := range c.ownViews {
		v.index = absent
	}
	registry.Pair(c.own.Entities, types.Entities, func(mine, theirs *registry.Entity) {
		v := c.ownViews[mine.Index]
		v.of, v.index, v.drawn.Binding = theirs, theirs.Index, theirs.Binding
		c.views[v.index], c.predictor.Sets[v.index] = v, v.predicted
	})
	for i, t := range types.Entities {
		if c.views[i] == nil {
			c.views[i] = c.newView(t)
		}
	}

	for _, o := range c.ownOutboxes {
		o.unsent = true
	}
	c.newInterpolator()
	registry.Pair(c.own.Inputs, types.Inputs, func(mine, theirs *registry.Declared) {
		o := c.ownOutboxes[mine.Index]
		o.rebind(mine, theirs)
		c.outboxes[theirs.Index] = o
	})
	for i, t := range types.Inputs {
		if c.outboxes[i] == nil {
			c.outboxes[i] = newOutbox(c, t)
		}
	}
}

// Changes lists how the server's schema differs.
func (c *Client) Changes() []schema.Change { return c.changes }
