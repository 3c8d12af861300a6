package server

import (
	"fmt"
	"slices"

	"github.com/afterimage/afterimage/internal/files/persist"
	"github.com/afterimage/afterimage/internal/protocol/message"
)

// A Transfer is a value on its way from one entity to another. It is stored by its fields' names.
type Transfer struct {
	ID       uint64
	Type     string
	From, To uint64
	Value    []byte // in persist's format
	// Returned is set once To has been found gone.
	Returned bool
	// Home is the region that sent it, until it is back there, and Toward the last that was known to have its recipient.
	// Both are an index plus one. Crossings counts its handovers.
	Home, Toward int
	Crossings    uint32

	sentIn int64 // a tick
	taken  bool
}

// Recipient returns the entity that the transfer is on its way to.
func (t *Transfer) Recipient() uint64 {
	if t.Returned {
		return t.From
	}
	return t.To
}

type transfers struct {
	waiting []*Transfer
	bytes   int
	// unstored is set when one is sent or taken.
	unstored bool
}

const transferOverhead = 128

// SendTransfer takes a pointer to the value.
func (s *Server) SendTransfer(name string, from, to uint64, pointer any) error {
	value, err := persist.Marshal(pointer)
	t := &Transfer{Type: name, From: from, To: to, Value: value, sentIn: s.step.Tick}
	elsewhere := s.neighbours != nil && s.neighbours.IsElsewhere(t)
	switch {
	case err != nil:
		return fmt.Errorf("afterimage: this %s cannot be sent: %w", name, err)
	case from != 0 && s.find(from) == nil:
		return fmt.Errorf("afterimage: a %s must come from an entity that this server keeps, or from none", name)
	case !s.Exists(to) && !elsewhere && !s.keepsSingle(to):
		return fmt.Errorf("afterimage: the recipient of this %s is gone, or out of this server's sight", name)
	case s.transfers.bytes+len(value) > s.config.MaxQueuedBytes:
		return fmt.Errorf("afterimage: %w: %d bytes of transfers wait to be received", message.ErrQueueFull, s.transfers.bytes)
	}
	if s.world.IsRegion() {
		t.ID, t.Home = s.world.NewID(), s.region+1
	}
	s.AddTransfer(t)
	s.transfers.unstored = true
	return nil
}

func (s *Server) keepsSingle(id uint64) bool {
	return s.keepsSingles && slices.ContainsFunc(s.tables, func(t *Table) bool { return t.kind.SingleID == id })
}

// AddTransfer takes one that was stored, or handed over.
func (s *Server) AddTransfer(t *Transfer) {
	s.transfers.waiting, s.transfers.bytes = append(s.transfers.waiting, t), s.transfers.bytes+len(t.Value)+transferOverhead
}

// Transfers returns copies of those that wait.
func (s *Server) Transfers() (waiting []Transfer) {
	for _, t := range s.transfers.waiting {
		if !t.taken {
			waiting = append(waiting, *t)
		}
	}
	return waiting
}

// RemoveTransfers offers each transfer that waits to take.
func (s *Server) RemoveTransfers(take func(*Transfer) bool) {
	s.transfers.waiting = slices.DeleteFunc(s.transfers.waiting, func(t *Transfer) bool {
		gone := t.taken || take(t)
		if gone {
			s.transfers.bytes -= len(t.Value) + transferOverhead
		}
		return gone
	})
}

// TakeTransfers yields those of a type that have reached their recipient, once each, after reading each into the same
// value. The recipient is 0 if both entities are gone.
func (s *Server) TakeTransfers(name string, pointer any, yield func(t *Transfer, recipient uint64) bool) {
	for _, t := range s.transfers.waiting {
		if t.taken || t.Type != name || t.sentIn == s.step.Tick {
			continue
		}
		recipient, arrived := s.recipientOf(t)
		if !arrived {
			continue
		}
		if err := persist.Unmarshal(t.Value, pointer); err != nil {
			s.WarnOnce("afterimage: a transfer waits, since its type can no longer hold it", "type", name, "error", err)
			continue
		}
		if t.taken, s.transfers.unstored = true, true; !yield(t, recipient) {
			return
		}
	}
}

// recipientOf turns a transfer back if its recipient is gone.
func (s *Server) recipientOf(t *Transfer) (recipient uint64, arrived bool) {
	if s.keepsSingle(t.Recipient()) {
		Region{Server: s}.SpawnSingle(t.Recipient())
	}
	switch {
	case s.find(t.Recipient()) != nil:
		return t.Recipient(), true
	case s.neighbours != nil && s.neighbours.IsElsewhere(t):
		return 0, false
	case t.Returned:
		return 0, true
	}
	t.Returned = true
	return s.recipientOf(t)
}

// TransfersUnstored reports whether the game has sent or taken a transfer since MarkTransfersStored.
func (r Region) TransfersUnstored() bool { return r.transfers.unstored }

// MarkTransfersStored follows a checkpoint.
func (r Region) MarkTransfersStored() { r.transfers.unstored = false }
