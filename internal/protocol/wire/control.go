package wire

import (
	"log/slog"
	"strings"
)

// The FieldStream also carries these types, which take effect on arrival. Their numbers count on that stream alone.

// From the server:
const (
	// OrderChanged holds pairs of a slot and what it now comes just before: a slot plus one, or 0 for the end.
	OrderChanged = FieldsClosed + 1 + iota
	// Receipt names entities, and holds for each how many frames before its own that last changed.
	Receipt
)

// From a client:
const (
	// StartPredicting and StopPredicting name entities of others.
	StartPredicting = iota
	StopPredicting
	// AskOrder holds an entity type, whose entities the client wants to have in the server's order.
	AskOrder
	// AskReceipt names entities, and has for its Frame the tick after which to answer. It holds the numbers of the parts
	// that the client has edited in them, or EditDestroys.
	AskReceipt
	// Mispredicted holds a Misprediction.
	Mispredicted
)

// EditDestroys stands in an AskReceipt where a part's number would.
const EditDestroys = 0

// MaxControlItems bounds the entities, the parts or the pairs in one of these messages.
const MaxControlItems = 64

const (
	maxMispredictionText = 128
	maxControlBytes      = 1536
)

// A Misprediction has the fields of the public type.
type Misprediction struct {
	Field, Predicted, Actual string
	Tick                     int64
	Guessed                  bool
}

// Append appends the body of a Mispredicted message, with a count of all corrections so far.
func (m *Misprediction) Append(dst []byte, corrections int64) []byte {
	dst = AppendNumbers(dst, corrections, m.Tick, int64(bit(m.Guessed)))
	for _, text := range [...]string{m.Field, m.Predicted, m.Actual} {
		dst = AppendBytes(dst, []byte(text[:min(len(text), maxMispredictionText)]))
	}
	return dst
}

// ParseMisprediction undoes Append.
func ParseMisprediction(body []byte) (m Misprediction, corrections int64, err error) {
	s := Scanner{Rest: body}
	corrections, m.Tick, m.Guessed = s.Frame(), s.Frame(), s.Number(1) == 1
	for _, text := range [...]*string{&m.Field, &m.Predicted, &m.Actual} {
		*text = strings.ToValidUTF8(string(s.Bytes(maxMispredictionText)), "")
	}
	return m, corrections, s.Err()
}

// LogValue implements slog.LogValuer.
func (m Misprediction) LogValue() slog.Value {
	return slog.GroupValue(slog.String("field", m.Field), slog.String("predicted", m.Predicted), slog.String("actual", m.Actual),
		slog.Int64("tick", m.Tick), slog.Bool("guessed", m.Guessed))
}
