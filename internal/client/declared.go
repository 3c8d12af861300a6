package client

import (
	"unsafe"

	"github.com/afterimage/afterimage/internal/client/input"
	"github.com/afterimage/afterimage/internal/client/interpolate"
	"github.com/afterimage/afterimage/internal/client/predict"
	"github.com/afterimage/afterimage/internal/protocol/message"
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
	changes     []schema.Change
}

func (c *Client) declare(own *registry.Types) {
	c.own = own
	for _, t := range own.Entities {
		c.ownViews = append(c.ownViews, c.newView(t))
	}
	for _, t := range own.Inputs {
		c.ownOutboxes = append(c.ownOutboxes, newOutbox(c, t))
	}
	c.use(own)
}

func (c *Client) newView(t *registry.Entity) *View {
	return &View{client: c, of: t, drawn: &interpolate.TypeView{Binding: t.Binding}}
}

// adaptTo takes on a server's schema, unless the two cannot play together.
func (c *Client) adaptTo(server *schema.Schema) error {
	changes, err := schema.Compare(server, &c.own.Described)
	if err != nil || len(changes) == 0 {
		return err
	}
	if err := schema.Refusal(changes, c.config.ExactSchema); err != nil {
		return err
	}
	adapted, err := c.own.Adapt(server)
	if err == nil {
		c.changes = changes
		c.use(adapted.Types())
	}
	return err
}

// use keeps the Views and Outboxes that the game holds. Types that it lacks get ones that nobody reads.
func (c *Client) use(types *registry.Types) {
	c.types, c.views, c.outboxes = types, make([]*View, len(types.Entities)), make([]*Outbox, len(types.Inputs))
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
	registry.Pair(c.own.Inputs, types.Inputs, func(mine, theirs *registry.Declared) {
		o := c.ownOutboxes[mine.Index]
		given, used := o.held, o.used
		*o, c.outboxes[theirs.Index] = *newOutbox(c, theirs), o
		if o.next = theirs.Widen(mine.New(1)); used {
			o.Set(func(value unsafe.Pointer) { mine.Copy(value, given) })
		}
	})
	for i, t := range types.Inputs {
		if c.outboxes[i] == nil {
			c.outboxes[i] = newOutbox(c, t)
		}
	}
}

// Changes lists how the server's schema differs.
func (c *Client) Changes() []schema.Change { return c.changes }
