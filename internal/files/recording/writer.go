package recording

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"syscall"
)

const (
	snapshotSeconds = 10
	// A second with more than this is split into several blocks.
	fullBlock = 8 << 20
	// MaxName bounds a player's name, in bytes.
	MaxName = 1024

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
type Writer struct {
	blocks   blockWriter
	tickRate int64
	world    map[uint64]*Entity
	players  map[string]bool
	joined   []string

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
	if err := w.blocks.begin(); err != nil {
		return nil, err
	}
	return w, w.blocks.block(headerBlock, Span{}, described)
}

// Remove ends an entity, if the file has it.
func (w *Writer) Remove(id uint64) {
	if w.world[id] != nil {
		delete(w.world, id)
		w.frame.gone.begin()
		w.frame.gone.data = binary.AppendUvarint(w.frame.gone.data, id)
	}
}

// IDs lists the entities that are alive.
func (w *Writer) IDs() []uint64 { return slices.Sorted(maps.Keys(w.world)) }

// Put copies an entity's state, and writes what has changed, if anything.
func (w *Writer) Put(e *Entity) {
	was := w.world[e.ID]
	if was != nil && !e.Jumped && was.Owner == e.Owner && was.Team == e.Team && slices.Equal(was.Integers, e.Integers) {
		return
	}
	if w.frame.entity(e, was); was == nil {
		was = &Entity{ID: e.ID, Type: e.Type}
		w.world[e.ID] = was
	}
	if was.Owner != e.Owner {
		w.mention(e.Owner)
	}
	was.Owner, was.Team, was.Integers = e.Owner, e.Team, append(was.Integers[:0], e.Integers...)
}

// Send writes a message.
func (w *Writer) Send(m *Message) {
	w.mention(m.To)
	s := &w.frame.messages
	s.begin()
	s.data = appendIntegers(appendString(binary.AppendUvarint(s.data, uint64(m.Type)), m.To), m.Integers, nil)
}

func (w *Writer) mention(player string) {
	if player != "" && !w.players[player] {
		w.players[player], w.joined = true, append(w.joined, player)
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
		return nil
	}
	if err := w.flush(); err != nil {
		return err
	}
	if tick-w.lastSnapshot >= snapshotSeconds*w.tickRate {
		if err := w.snapshot(); err != nil {
			return err
		}
	}
	return w.sync()
}

func (w *Writer) flush() error {
	for _, name := range w.joined {
		if err := w.blocks.block(playerBlock, Span{}, []byte(name)); err != nil {
			return err
		}
	}
	frames := w.frames
	if w.frames, w.joined = frames[:0], nil; len(frames) == 0 {
		return nil
	}
	return w.blocks.block(framesBlock, w.span, frames)
}

func (w *Writer) snapshot() error {
	for _, id := range w.IDs() {
		w.frame.entity(w.world[id], nil)
	}
	w.lastSnapshot = w.span.Last
	return w.blocks.block(snapshotBlock, Span{w.span.Last, w.span.Last}, w.frame.finish(nil, 0))
}

func (w *Writer) sync() error {
	if file, ok := w.blocks.to.(interface{ Sync() error }); ok {
		if err := file.Sync(); !errors.Is(err, syscall.EINVAL) { // which a pipe answers
			return err
		}
	}
	return nil
}

// Gap notes, between frames, that those from the last until a tick are missing.
func (w *Writer) Gap(until int64) error {
	if err := w.flush(); err != nil {
		return err
	}
	return w.blocks.block(gapBlock, Span{w.span.Last, until}, nil)
}

// End writes the rest, and marks the file as complete.
func (w *Writer) End() error {
	if err := w.flush(); err != nil {
		return err
	}
	if err := w.blocks.block(endBlock, Span{}, nil); err != nil {
		return err
	}
	return w.sync()
}

type frameWriter struct {
	gone, entities, messages section
	lastID                   uint64
}

type section struct {
	count uint64
	data  []byte
}

func (s *section) begin() { s.count++ }

func (f *frameWriter) entity(e, was *Entity) {
	f.entities.begin()
	data, flags := binary.AppendVarint(f.entities.data, int64(e.ID-f.lastID)), byte(0)
	if was == nil {
		was, flags = &Entity{}, flagNew
	} else if e.Jumped {
		flags = flagJumped
	}
	if e.Owner != was.Owner || e.Team != was.Team {
		flags |= flagAccess
	}
	if data = append(data, flags); flags&flagNew != 0 {
		data = binary.AppendUvarint(data, uint64(e.Type))
	}
	if flags&flagAccess != 0 {
		data = appendString(appendString(data, e.Owner), e.Team)
	}
	f.entities.data, f.lastID = appendIntegers(data, e.Integers, was.Integers), e.ID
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
