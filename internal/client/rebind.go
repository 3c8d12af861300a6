package client

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/protocol/uplink"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema/registry"
)

// rebind follows a move to a server with another schema, as when a world is being updated. The game keeps its Views and
// Outboxes, and what waits to be sent is packed again.
func (c *Client) rebind(agreed *terms) {
	was, recorder, inboxes, screen := c.terms, c.recorder, c.inboxes, c.interpolator.TakeScreen()
	c.predictor.Forget()
	c.delegations, c.delegationOf = nil, nil
	c.use(agreed)
	c.interpolator.CarryOn(screen)

	inputs := map[int]*registry.Declared{}
	registry.Pair(was.types.Inputs, c.types.Inputs, func(old, now *registry.Declared) { inputs[old.Index] = now })
	c.recorder.TakePresses(recorder, c.replica.Status.PressesRun, func(kind int, in *uplink.Input) (int, bool) {
		if inputs[kind] == nil {
			return 0, false
		}
		c.repackInput(in, was.types.Inputs[kind], inputs[kind])
		return inputs[kind].Index, true
	})

	byOld := map[*registry.Message]*registry.Message{}
	registry.Pair(was.types.Messages, c.types.Messages, func(old, now *registry.Message) {
		byOld[old], c.inboxes[now.Index] = now, inboxes[old.Index]
	})
	for _, open := range c.calls {
		open.of = cmp.Or(byOld[open.of], open.of)
	}
	m := c.migration
	m.held = slices.DeleteFunc(m.held, func(held *message.Outgoing) bool {
		old := was.types.Messages[held.Type-wire.FirstMessage]
		err := c.repackMessage(held, old, byOld[old])
		if err != nil {
			c.messagesDropped++
			c.config.Logger.Warn("afterimage: the next server cannot take a message that waited for it", "error", err)
		}
		return err != nil
	})
}

// repackInput passes its references through the value as their places in the list.
func (c *Client) repackInput(in *uplink.Input, from, to *registry.Declared) {
	value, places := from.New(1), make([]uint64, len(in.Refs))
	for i := range places {
		places[i] = uint64(i + 1)
	}
	_ = from.Unmarshal(value, in.Packed, places) // Marshal wrote it
	refs := append([]wire.NetID{{}}, in.Refs...)
	in.Packed, places = to.Marshal(nil, nil, to.Widen(value), nil)
	in.Refs = nil
	for _, place := range places {
		in.Refs = append(in.Refs, refs[place])
	}
}

func (c *Client) repackMessage(m *message.Outgoing, from, to *registry.Message) error {
	if to == nil {
		return fmt.Errorf("it does not know %s", from.Type.Name)
	}
	value, _, _ := message.Decode(from, from.Binding, &m.Message, m.RefIDs) // Encode wrote it
	repacked, err := message.Encode(to, to.Binding, to.Widen(value), c.welcome.MaxDatagram)
	if err == nil {
		repacked.Call = m.Call
		*m = *repacked
	}
	return err
}
