package server

import (
	"reflect"
	"slices"
	"testing"

	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/schema/registry"
)

func TestControlMessagesThatNoClientSendsAreRefusedOrDoNothing(t *testing.T) {
	r := registry.New("test", 20, reflect.TypeFor[uint64]())
	r.AddEntity(bind.ValueTypeFor[struct{ Tag uint8 }](), schema.Type{Name: "Thing"}, registry.Settings{})
	s, err := New(r, Config{Workers: 1})
	if err != nil {
		t.Fatal(err)
	}
	p, unseen := s.newPeer(arrival{conn: link.NoConn{}}, 1), []wire.NetID{{Slot: 7, Born: 3}}
	for name, c := range map[string]struct {
		wire.Message
		refused bool
	}{
		"an unknown type":      {wire.Message{Type: wire.Mispredicted + 1}, true},
		"too many entities":    {wire.Message{Type: wire.AskReceipt, Refs: slices.Repeat(unseen, wire.MaxControlItems+1)}, true},
		"no such entity type":  {wire.Message{Type: wire.AskOrder, Body: []byte{1}}, true},
		"a report cut short":   {wire.Message{Type: wire.Mispredicted, Body: []byte{1, 1}}, true},
		"predicting the blind": {wire.Message{Type: wire.StartPredicting, Refs: unseen}, false},
		"too many parts":       {wire.Message{Type: wire.AskReceipt, Body: make([]byte, wire.MaxControlItems+1)}, true},
		"a receipt for none":   {wire.Message{Type: wire.AskReceipt, Refs: unseen}, false},
	} {
		if err := p.readControl(append(c.AppendHead(nil), c.Body...)); (err != nil) != c.refused {
			t.Errorf("%s gives %v", name, err)
		}
	}
	if got := p.sender.Predicted(); len(got) > 0 {
		t.Errorf("it predicts %v", got)
	}
}
