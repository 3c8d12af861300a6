package afterimage

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"unsafe"

	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
)

// Errors from sending a message. Test for them with errors.Is.
var (
	// ErrTooLarge is for a message over its type's limit, or an unreliable one that does not fit a datagram.
	ErrTooLarge = errors.New("the message is too large")
	// ErrQueueFull is for a connection that already holds as much unsent mail as it may.
	ErrQueueFull = errors.New("the queue of messages is full")
)

// defaultMessageBytes holds a payload of 4 MiB, with its length and some small fields.
const defaultMessageBytes = 4<<20 + 1<<10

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
type MessageType[T any] struct{ *messageType }

type messageType struct {
	schema            *Schema
	index             int
	config            MessageConfig
	goType, replyType reflect.Type
	body, reply       *bind.Binding
	described         schema.Message
	newTray           func() anyTray
}

// Messages declares T as a message type. It takes the same tags as an entity, and one config at most.
func Messages[T any](s *Schema, config ...MessageConfig) MessageType[T] {
	return MessageType[T]{declareMessage[T](s, only(config))}
}

func declareMessage[T any](s *Schema, config MessageConfig) *messageType {
	s.mustBeOpen()
	t := &messageType{
		schema: s, index: len(s.messages), config: config, goType: reflect.TypeFor[T](),
		newTray: func() anyTray { return new(tray[T]) },
	}
	s.messages = append(s.messages, t)
	return t
}

func (t *messageType) compile(s *Schema) (err error) {
	c := t.config
	if c.Delivery > NewestOnly || c.Sender > FromAnyone || c.MaxBytes < 0 {
		return fmt.Errorf("the config of %v has an unknown Delivery or Sender, or a negative MaxBytes", t.goType)
	}
	if t.body, err = s.bind(t.goType, bind.Options{Name: c.Name, Use: bind.ForMessage}); err != nil {
		return err
	}
	if c.Sender == FromOwner && t.body.MaxRefs() == 0 {
		return fmt.Errorf("%v is FromOwner; give it an Entity field that says whose", t.goType)
	}
	largest := packedBound(t.body)
	t.described = schema.Message{
		Body:     t.body.Type,
		Delivery: [...]schema.Delivery{schema.Reliable, schema.Unreliable, schema.NewestOnly}[c.Delivery],
		Sender:   [...]schema.Sender{schema.ServerOnly, schema.OwnerOnly, schema.Anyone}[c.Sender],
		Channel:  s.described.ChannelIndex(c.Channel),
		Echo:     c.Echo,
	}
	if t.replyType != nil {
		if t.reply, err = s.bind(t.replyType, bind.Options{Use: bind.ForMessage}); err != nil {
			return err
		}
		t.described.Reply, largest = t.reply.Type, max(largest, packedBound(t.reply))
	}
	t.described.MaxBytes = min(largest, cmp.Or(c.MaxBytes, defaultMessageBytes))
	s.described.Messages = append(s.described.Messages, t.described)
	return nil
}

func packedBound(b *bind.Binding) int { return b.MaxBytes() + b.MaxRefs()*wire.MaxNetIDBytes }

// Send sends a message from the server. Clients get it on the render timeline, once every entity that it names is on
// screen. If a single recipient's queue is full, nothing is sent; one of several is disconnected, rather than miss a
// reliable message. Both are an ErrQueueFull, but for [Server.ViewersOf], whose recipients are not known yet.
func (t MessageType[T]) Send(to Recipients, message T) error {
	s := to.server
	t.schema.mustServe(s)
	letter, err := t.seal(t.body, unsafe.Pointer(&message), s.config.MaxDatagram)
	if err != nil {
		return err
	}
	if t.config.Echo {
		s.trays[t.index].(*tray[T]).echo(message)
	}
	if to.kind != toKeeper {
		tapMessage(to, t.index, message)
	}
	return to.send(letter)
}

// Received yields the messages that the server got in this tick, with their senders. An echo has none.
func (t MessageType[T]) Received(s *Server) iter.Seq2[*Peer, T] {
	t.schema.mustServe(s)
	return func(yield func(*Peer, T) bool) {
		for _, r := range s.trays[t.index].(*tray[T]).received {
			if !yield(r.from, r.message) {
				return
			}
		}
	}
}

// Tell sends a message from a client to the server, in its next Update.
func (t MessageType[T]) Tell(c *Client, message T) error {
	t.schema.mustBe(c.schema)
	err := c.post(t.messageType, 0, unsafe.Pointer(&message))
	if err == nil && t.config.Echo {
		c.trays[t.index].(*tray[T]).echo(message)
	}
	return err
}

// Heard yields the messages that a client got in its last Update.
func (t MessageType[T]) Heard(c *Client) iter.Seq[T] {
	t.schema.mustBe(c.schema)
	return func(yield func(T) bool) {
		for _, r := range c.trays[t.index].(*tray[T]).received {
			if !yield(r.message) {
				return
			}
		}
	}
}

// A tray holds the messages of one type that one end has just received.
type tray[T any] struct {
	received, echoes []received[T]
	// handle, if set, takes each in place of the tray.
	handle func(from *Peer, call uint32, message T)
}

type received[T any] struct {
	from    *Peer
	message T
}

type anyTray interface {
	add(b *bind.Binding, from *Peer, call uint32, body []byte, refs []uint64) error
	// turn drops what was received, and brings in the echoes.
	turn()
}

func (t *tray[T]) echo(message T) { t.echoes = append(t.echoes, received[T]{message: message}) }

func (t *tray[T]) turn() {
	clear(t.received)
	t.received, t.echoes = t.echoes, t.received[:0]
}

func (t *tray[T]) add(b *bind.Binding, from *Peer, call uint32, body []byte, refs []uint64) error {
	var message T
	if err := b.Unmarshal(unsafe.Pointer(&message), body, refs); err != nil {
		return err
	}
	if t.handle != nil {
		t.handle(from, call, message)
	} else {
		t.received = append(t.received, received[T]{from, message})
	}
	return nil
}
