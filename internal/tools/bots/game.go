package bots

import (
	"fmt"
	"sync"

	"github.com/afterimage/afterimage/internal/client"
	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/registry"
)

// maxInputTypes bounds what a welcome can make each bot send.
const maxInputTypes = 64

// A game is a welcome that has been checked. Bots share it.
type game struct {
	wire.Handshake
	welcome string
	cadence clock.Cadence
	// inputs are the only types that are bound. A short description can stand for an entity of hundreds of megabytes.
	inputs *registry.Types
	// starting is held while a client is made. Laying out its types can briefly take tens of megabytes.
	starting sync.Mutex
}

func newGame(welcome []byte) (*game, error) {
	h, err := wire.ParseHandshake(welcome, "server")
	if err != nil {
		return nil, err
	}
	if err := schema.Validate(h.Schema); err != nil {
		return nil, err
	}
	if len(h.Schema.Inputs) > maxInputTypes {
		return nil, fmt.Errorf("it has over %d input types", maxInputTypes)
	}
	for _, t := range h.Schema.Inputs {
		choicesToIntegers(t.Struct())
	}
	inputs, err := registry.FromDescription(&schema.Schema{TickRate: h.Schema.TickRate, Inputs: h.Schema.Inputs}, registry.ServerSettings{})
	if err != nil {
		return nil, err
	}
	g := &game{Handshake: h, welcome: string(welcome), inputs: inputs.Types()}
	g.cadence = clock.Cadence{TickRate: h.Schema.TickRate, SendRate: h.SendRate}
	return g, client.CheckWelcome(&h)
}

// choicesToIntegers changes nothing on the wire, and spares each choice its own copy of the string tables.
func choicesToIntegers(f *schema.Field) {
	if f.Kind == schema.KindChoice {
		f.Kind, f.Names, f.Tables = schema.KindInt, nil, nil
	}
	if f.Elem != nil {
		choicesToIntegers(f.Elem)
	}
	for i := range f.Fields {
		choicesToIntegers(&f.Fields[i])
	}
}
