package mirror

import (
	"encoding/binary"
	"slices"

	"github.com/afterimage/afterimage/internal/files/persist"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/server"
)

// A Header starts a frame.
type Header struct {
	From int
	// Epoch is that of the sender's lease, and Build tells its version of the game.
	Epoch, Build int64
	// Seq counts the frames. It runs on through a fresh start, or the loss of one could pass unnoticed.
	Seq, Tick int64
	// These two name the last frame that the sender has read in the other direction.
	AckedEpoch, AckedSeq int64
	// CrashedBy is the last tick in which the sender knows any region to have been restored after a failure.
	CrashedBy int64
	// Fresh marks a fresh start, and WantsRestart asks for one in the other direction.
	Fresh, WantsRestart bool
	// ByName is set if the entities are in the form that any build can read.
	ByName bool
}

func (h *Header) numbers() [7]*int64 {
	return [...]*int64{&h.Epoch, &h.Build, &h.Seq, &h.Tick, &h.AckedEpoch, &h.AckedSeq, &h.CrashedBy}
}

func (h *Header) flags() [3]*bool { return [...]*bool{&h.Fresh, &h.WantsRestart, &h.ByName} }

func (h *Header) append(dst []byte) []byte {
	from := uint64(h.From)
	for _, flag := range h.flags() {
		if from <<= 1; *flag {
			from++
		}
	}
	dst = binary.AppendUvarint(dst, from)
	for _, n := range h.numbers() {
		dst = binary.AppendUvarint(dst, uint64(*n))
	}
	return dst
}

// A Frame is one tick's changes from one region.
type Frame struct {
	Header
	Forwarded []server.Forwarded
	body      []byte
}

// Parse reads all of a frame that needs no earlier one.
func Parse(data []byte, regions int) (*Frame, error) {
	s, f := wire.Scanner{Rest: data}, new(Frame)
	flags := f.flags()
	f.From = s.Index(regions << len(flags))
	for _, flag := range slices.Backward(flags[:]) {
		*flag, f.From = f.From&1 != 0, f.From>>1
	}
	for _, n := range f.numbers() {
		*n = s.Frame()
	}
	forwarded := s.Bytes(len(data))
	f.body = s.Rest
	if s.Err() != nil || persist.Unmarshal(forwarded, &f.Forwarded) != nil {
		return nil, ErrDamaged
	}
	return f, nil
}
