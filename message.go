package afterimage

import (
	"iter"
	"unsafe"

	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/schema/registry"
	"github.com/afterimage/afterimage/internal/server"
)

// Errors from sending a message. Test for them with errors.Is.
var (
	// ErrTooLarge is for a message over its type's limit, or an unreliable one that does not fit a datagram.
	ErrTooLarge = message.ErrTooLarge
	// ErrQueueFull is for a connection that already holds as many unsent messages as it may.
	ErrQueueFull = message.ErrQueueFull
)

// Delivery says how a message travels.
type Delivery uint8

const (
	// Reliable messages arrive once and, within a channel, in order.
	Reliable Delivery = iota
	// Unreliable messages arrive at most once, in any order.
	Unreliable
	// NewestOnly messages are unreliable, and one is dropped if a newer has come with the same first Entity field.
	NewestOnly
)

// Sender says who may send a message besides the server.
type Sender uint8

const (
	// FromServer messages go only to clients.
	FromServer Sender = iota
	// FromOwner messages may also come from the owner of the entity in their first Entity field.
	FromOwner
	// FromAnyone messages may also come from any client.
	FromAnyone
)

// MessageConfig tunes one message type. The zero value is a reliable message from the server.
type MessageConfig struct {
	// Name is as in [EntityConfig]. Messages and requests share their names.
	Name     string
	Delivery Delivery
	Sender   Sender
	// Channel names the order that a reliable message keeps. Channels do not hold each other up.
	Channel string
	// MaxBytes bounds the packed size. It defaults to 4 MiB. Strings, bytes and slices have their own len tags too.
	MaxBytes int
	// Echo has the sender receive its own message as well, in its next tick or update.
	Echo bool
}

// A MessageType is the handle of a struct that is sent as an event.
type MessageType[T any] struct{ of *registry.Message }

// Messages declares T as a message type. It takes the same tags as an entity, and one config at most.
func Messages[T any](s *Schema, config ...MessageConfig) MessageType[T] {
	c := only(config)
	return MessageType[T]{s.core().AddMessage(bind.ValueTypeFor[T](), c.Name, c.Channel, schema.Message{
		Delivery: choice(c.Delivery, schema.Reliable, schema.Unreliable, schema.NewestOnly),
		Sender:   choice(c.Sender, schema.ServerOnly, schema.OwnerOnly, schema.Anyone),
		MaxBytes: c.MaxBytes, Echo: c.Echo,
	})}
}

// Send sends a message from the server. Clients get it on the render timeline, once every entity that it names is on
// screen. If a single recipient's queue is full, nothing is sent; one of several is disconnected, rather than miss a
// reliable message. Both are an ErrQueueFull, but for [Server.ViewersOf], whose recipients are not known yet.
func (t MessageType[T]) Send(to Recipients, message T) error {
	return server.Recipients(to).Send(t.of, unsafe.Pointer(&message))
}

// Received yields the messages that the server got in this tick, with their senders. An echo has none.
func (t MessageType[T]) Received(s *Server) iter.Seq2[*Peer, T] {
	return func(yield func(*Peer, T) bool) {
		for _, m := range s.core().Received(t.of) {
			if !yield((*Peer)(m.From), *(*T)(m.Value)) {
				return
			}
		}
	}
}

// Tell sends a message from a client to the server, in its next Update.
func (t MessageType[T]) Tell(c *Client, message T) error {
	return publicError(c.core().Tell(t.of, unsafe.Pointer(&message)))
}

// Heard yields the messages that a client got in its last Update.
func (t MessageType[T]) Heard(c *Client) iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, m := range c.core().Received(t.of) {
			if !yield(*(*T)(m.Value)) {
				return
			}
		}
	}
}

// Recipients says which peers a message goes to.
type Recipients server.Recipients

// Only addresses this peer.
func (p *Peer) Only() Recipients { return Recipients(p.core().Only()) }

// Everyone addresses all of this server's peers.
func (s *Server) Everyone() Recipients { return Recipients(s.core().Everyone()) }

// InZone addresses the peers in a zone.
func (s *Server) InZone(zone string) Recipients { return Recipients(s.core().InZone(zone)) }

// ViewersOf addresses the peers that see an entity when state is next sent. In a world of several servers, those on
// the others get it too.
func (s *Server) ViewersOf(e Entity) Recipients { return Recipients(s.core().ViewersOf(uint64(e))) }

// KeeperOf addresses the server that keeps an entity, which is this one unless it is [Server.Mirrored]. That server
// receives the message in a later tick, with no peer as its sender. A crash may lose or repeat it; see [Transfers].
func (s *Server) KeeperOf(e Entity) Recipients { return Recipients(s.core().KeeperOf(uint64(e))) }

// WorldWide extends [Server.Everyone] or [Server.InZone] to the peers of every server of a world. On a lone server it
// changes nothing.
func (r Recipients) WorldWide() Recipients { return Recipients(server.Recipients(r).WorldWide()) }

// Except leaves out some peers, such as the one that a message came from.
func (r Recipients) Except(peers ...*Peer) Recipients {
	cores := make([]*server.Peer, len(peers))
	for i, p := range peers {
		cores[i] = p.core()
	}
	return Recipients(server.Recipients(r).Except(cores...))
}
