package afterimage

import (
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage/internal/probe"
)

func init() {
	probe.Attach = func(server any, tap *probe.Tap) func() { return server.(*Server).attach(tap) }
	probe.TypesOf = func(server any) probe.Types { return server.(*Server).schema.types() }
	probe.Broadcast = func(server any, message int, value unsafe.Pointer) error {
		return server.(*Server).broadcast(message, value)
	}
	probe.Show = func(client any, time float64) error { return client.(*Client).show(time) }
}

func (s *Server) attach(tap *probe.Tap) (detach func()) {
	s.Post(func() { s.taps = append(s.taps, tap) })
	return func() {
		s.Post(func() { s.taps = slices.DeleteFunc(s.taps, func(t *probe.Tap) bool { return t == tap }) })
	}
}

func (s *Server) reach(moment probe.Moment) {
	for _, tap := range s.taps {
		tap.At(moment)
	}
}

// tapMessage copies the message only if someone listens, so that it can otherwise stay on the stack.
func tapMessage[T any](to Recipients, index int, message T) {
	for _, tap := range to.server.taps {
		if tap.Sent != nil {
			tap.Sent(index, unsafe.Pointer(new(message)), to.only)
		}
	}
}

func (s *Schema) types() probe.Types {
	types := probe.Types{Described: &s.described}
	for _, t := range s.entities {
		types.Entities = append(types.Entities, probe.Type{Go: t.goType, Binding: t.binding})
	}
	for _, t := range s.messages {
		types.Messages = append(types.Messages, probe.Type{Go: t.goType, Binding: t.body})
	}
	return types
}

func (s *Server) broadcast(message int, value unsafe.Pointer) error {
	t := s.schema.messages[message]
	letter, err := t.seal(t.body, value, s.config.MaxDatagram)
	if err != nil {
		return err
	}
	return s.Everyone().post(letter)
}

func (c *Client) show(time float64) error {
	c.stage.ClearEvents()
	for _, t := range c.trays {
		t.turn()
	}
	c.present = time
	if err := c.stage.Draw(time); err != nil {
		return err
	}
	return c.replica.Messages.Drain(c.open)
}
