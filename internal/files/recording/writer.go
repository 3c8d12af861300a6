package recording

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
)

const (
	snapshotSeconds = 10
	// A second with more than this is split into several blocks.
	fullBlock = 8 << 20
	// maxName bounds a player's name, in bytes.
	maxName = 1024

	maxEntities = 1 << 22
)

var errTooLarge = errors.New("the world is too large to record")

// The flags of an entity in a frame.
const (
	flagNew = 1 << iota
	flagJumped
	flagAccess
	flagsEnd
)

// An Entity is the state of one entity.
type Entity struct {
	ID          uint64
	Type        int
	Owner, Team string
	// Jumped says that its last change was a teleport.
	Jumped   bool
	Integers []int64
}

// A Message is one that the server sent. To names a player, unless it went to several.
type Message struct {
	Type     int
	To       string
	Integers []int64
}

// A Writer writes a file, a second at a time. For each frame call Remove, Put and Send, and then EndFrame.
// EndFrame and End return the first failure, after which nothing more is written.
type Writer struct {
	blocks     blockWriter
	tickRate   int64
	world      map[uint64]*Entity
	players    map[string]bool
	newPlayers []string

	frame        frameWriter
	frames       []byte
	span         Span // of frames, or of the last block of them
	lastSnapshot int64
}

// NewWriter begins a file.
func NewWriter(to io.Writer, h *Header) (*Writer, error) {
	w := &Writer{
		blocks: blockWriter{to: to}, tickRate: int64(h.TickRate), world: map[uint64]*Entity{}, players: map[string]bool{},
	}
	described, err := json.Marshal(h)
	if err != nil {
		return nil, err
	}
	w.blocks.begin()
	w.blocks.block(headerBlock, Span{}, described)
	return w, w.blocks.err
}

// Remove ends an entity, if the file has it.
func (w *Writer) Remove(id uint64) {
	if w.world[id] != nil {
		delete(w.world, id)
		w.frame.gone.count++
		w.frame.gone.data = binary.AppendUvarint(w.frame.gone.data, id)
	}
}

// IDs lists the entities that are alive.
func (w *Writer) IDs() []uint64 { return slices.Sorted(maps.Keys(w.world)) }

// Put copies an entity's state, and writes what has changed, if anything.
func (w *Writer) Put(e *Entity) {
	last := w.world[e.ID]
	if last != nil && !e.Jumped && last.Owner == e.Owner && last.Team == e.Team && slices.Equal(last.Integers, e.Integers) {
		return
	}
	w.frame.entity(e, last)
	if last == nil {
		last = &Entity{ID: e.ID, Type: e.Type}
		w.world[e.ID] = last
	}
	if last.Owner != e.Owner {
		w.addPlayer(e.Owner)
	}
	last.Owner, last.Team, last.Integers = e.Owner, e.Team, append(last.Integers[:0], e.Integers...)
}

// Send writes a message.
func (w *Writer) Send(m *Message) {
	w.addPlayer(m.To)
	s := &w.frame.messages
	s.count++
	s.data = appendIntegers(appendString(binary.AppendUvarint(s.data, uint64(m.Type)), m.To), m.Integers, nil)
}

func (w *Writer) addPlayer(player string) {
	if player != "" && !w.players[player] {
		w.players[player], w.newPlayers = true, append(w.newPlayers, player)
	}
}

// EndFrame gives the frame its tick. One that ends a second has that second written, and synced if the file can be.
func (w *Writer) EndFrame(tick int64) error {
	if len(w.world) > maxEntities {
		return errTooLarge
	}
	if len(w.frames) == 0 {
		w.span, w.lastSnapshot = Span{tick, tick}, cmp.Or(w.lastSnapshot, tick)
	}
	w.frames, w.span.Last = w.frame.finish(w.frames, tick-w.span.Last), tick
	if tick%w.tickRate != 0 && len(w.frames) < fullBlock {
		return w.blocks.err
	}
	w.flush()
	if tick-w.lastSnapshot >= snapshotSeconds*w.tickRate {
		for _, id := range w.IDs() {
			w.frame.entity(w.world[id], nil)
		}
		w.blocks.block(snapshotBlock, Span{tick, tick}, w.frame.finish(nil, 0))
		w.lastSnapshot = tick
	}
	return w.blocks.sync()
}

func (w *Writer) flush() {
	for _, name := range w.newPlayers {
		w.blocks.block(playerBlock, Span{}, []byte(name))
	}
	if len(w.frames) > 0 {
		w.blocks.block(framesBlock, w.span, w.frames)
	}
	w.frames, w.newPlayers = w.frames[:0], nil
}

// Gap notes, between frames, that those from the last until a tick are missing.
func (w *Writer) Gap(until int64) {
	w.flush()
	w.blocks.block(gapBlock, Span{w.span.Last, until}, nil)
}

// End writes the rest, and marks the file as complete.
func (w *Writer) End() error {
	w.flush()
	w.blocks.block(endBlock, Span{}, nil)
	return w.blocks.sync()
}

type frameWriter struct {
	gone, entities, messages section
	lastID                   uint64
}

type section struct {
	count uint64
	data  []byte
}

func (f *frameWriter) entity(e, last *Entity) {
	f.entities.count++
	data, flags := binary.AppendVarint(f.entities.data, int64(e.ID-f.lastID)), byte(0)
	if last == nil {
		last, flags = &Entity{}, flagNew
	} else if e.Jumped {
		flags = flagJumped
	}
	if e.Owner != last.Owner || e.Team != last.Team {
		flags |= flagAccess
	}
	data = append(data, flags)
	if flags&flagNew != 0 {
		data = binary.AppendUvarint(data, uint64(e.Type))
	}
	if flags&flagAccess != 0 {
		data = appendString(appendString(data, e.Owner), e.Team)
	}
	f.entities.data, f.lastID = appendIntegers(data, e.Integers, last.Integers), e.ID
}

func (f *frameWriter) finish(dst []byte, ticksLater int64) []byte {
	dst = binary.AppendUvarint(dst, uint64(ticksLater))
	for _, s := range []*section{&f.gone, &f.entities, &f.messages} {
		dst = append(binary.AppendUvarint(dst, s.count), s.data...)
		s.count, s.data = 0, s.data[:0]
	}
	f.lastID = 0
	return dst
}

func appendString(dst []byte, s string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(s))), s...)
}

func appendIntegers(dst []byte, integers, before []int64) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(integers)))
	for i, n := range integers {
		if i < len(before) {
			n -= before[i]
		}
		dst = binary.AppendVarint(dst, n)
	}
	return dst
}
