package afterimage

import (
	"cmp"
	"iter"
	"reflect"

	"github.com/afterimage/afterimage/internal/server"
)

// A TransferType is the handle of a value that entities pass to each other, such as a payment. Unlike a message to a
// keeper, no failure of a server doubles or loses it. Clients know nothing of it.
type TransferType[T any] struct{ name string }

// TransferConfig tunes one transfer type.
type TransferConfig struct {
	// Name is as in [EntityConfig].
	Name string
}

// Transfers declares T as a transfer type. It travels exactly, as an entity's fields do, and needs no tags. It takes one
// config at most.
func Transfers[T any](s *Schema, config ...TransferConfig) TransferType[T] {
	name := cmp.Or(only(config).Name, reflect.TypeFor[T]().Name())
	s.core().AddTransfer(name)
	return TransferType[T]{name}
}

// A Transfer is a value that has arrived.
type Transfer[T any] struct {
	Value T
	// To is the entity to give it to, which this server keeps. If Returned is set, the addressee was gone, and To is
	// From, or zero if that is gone too.
	From, To Entity
	Returned bool
}

// Send passes a value from an entity that this server keeps, or from none, to one that [Server.KeeperOf] reaches.
// If it returns nil, take the value from the sender in the same step.
func (t TransferType[T]) Send(s *Server, from, to Entity, value T) error {
	return s.core().SendTransfer(t.name, uint64(from), uint64(to), &value)
}

// Received yields each transfer once, on the server that keeps its recipient, in a later tick than it was sent. Give the
// value to the recipient in the same step. Transfers wait until they are yielded, in checkpoints and saves too.
func (t TransferType[T]) Received(s *Server) iter.Seq[Transfer[T]] {
	return func(yield func(Transfer[T]) bool) {
		var value T
		s.core().TakeTransfers(t.name, &value, func(taken *server.Transfer, recipient uint64) bool {
			return yield(Transfer[T]{value, Entity(taken.From), Entity(recipient), taken.Returned})
		})
	}
}
