package schema

import (
	"cmp"
	"slices"
)

// Prediction says which clients may predict an entity type. Those that do receive its floats unrounded.
type Prediction string

// The choices.
const (
	PredictedByNone  Prediction = ""
	PredictedByOwner Prediction = "owner"
	PredictedByAll   Prediction = "all"
)

// Includes reports whether a viewer predicts.
func (p Prediction) Includes(v Viewer) bool {
	return p != PredictedByNone && v == Owner || p == PredictedByAll && v >= PredictingStranger
}

// Delivery says how a message travels.
type Delivery string

// The deliveries.
const (
	Reliable   Delivery = "reliable"
	Unreliable Delivery = "unreliable"
	NewestOnly Delivery = "newest"
)

// Sender says who may send a message, besides the server.
type Sender string

// The senders.
const (
	ServerOnly Sender = "server"
	OwnerOnly  Sender = "owner" // of the message's first reference
	Anyone     Sender = "anyone"
)

// A Message describes a message type or, if it has a Reply, a request type.
type Message struct {
	Body     *Type    `json:"body"`
	Reply    *Type    `json:"reply,omitempty"`
	Delivery Delivery `json:"delivery"`
	Sender   Sender   `json:"sender"`
	// Channel indexes the schema's Channels.
	Channel  int `json:"channel"`
	MaxBytes int `json:"maxBytes"`
	// Echo has the sender receive its own message as well.
	Echo bool `json:"echo,omitempty"`
}

// ChannelIndex returns the index of a channel, which it adds if it is new.
func (s *Schema) ChannelIndex(name string) int {
	if !slices.Contains(s.Channels, name) {
		s.Channels = append(s.Channels, name)
	}
	return slices.Index(s.Channels, name)
}

func messagesDifference(server, client []Message) string {
	name := func(m Message) string { return orZero(m.Body).Name }
	return listDifference("message", server, client, name, func(s, c Message) string {
		return cmp.Or(
			fieldsDifference(orZero(s.Body).Fields, orZero(c.Body).Fields, 0),
			differ("being a request", s.Reply != nil, c.Reply != nil),
			within("its reply", fieldsDifference(orZero(s.Reply).Fields, orZero(c.Reply).Fields, 0)),
			differ("the delivery", s.Delivery, c.Delivery),
			differ("the sender", s.Sender, c.Sender),
			differ("the channel", s.Channel, c.Channel),
			differ("the size limit", s.MaxBytes, c.MaxBytes),
			differ("the echo", s.Echo, c.Echo),
		)
	})
}

// Bodies returns the type of each message.
func (s *Schema) Bodies() (bodies []*Type) {
	for _, m := range s.Messages {
		bodies = append(bodies, m.Body)
	}
	return bodies
}
