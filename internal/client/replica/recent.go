package replica

import (
	"slices"

	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// MaxKeptFrames bounds KeptFrames, and leaves room for the samples that decoding needs.
const MaxKeptFrames = maxSamples/2 - link.Window/4

// FirstFrame returns that of the first packet to arrive.
func (r *Replica) FirstFrame() int64 { return r.firstFrame }

// CopySince returns a Replica with the samples that it takes to draw from a frame on. It cannot Receive.
func (r *Replica) CopySince(frame int64) *Replica {
	out := &Replica{PacketReader: wire.NewPacketReader(r.cadence, 0), Types: r.Types, cadence: r.cadence, LoadedFrame: frame}
	out.newest, out.slots, out.Messages = r.newest, make([]*Entity, len(r.slots)), new(message.ReceiveQueue)
	for slot, e := range r.slots {
		for at := &out.slots[slot]; e != nil; e = e.earlier {
			if len(e.Samples) > 0 && (e.Left == 0 || e.Left > frame) {
				*at = e.copyFrom(max(e.Search(frame)-1, 0))
				at = &(*at).earlier
			}
		}
	}
	return out
}

func (e *Entity) copyFrom(i int) *Entity {
	out := &Entity{
		Samples: slices.Clip(slices.Clone(e.Samples[i:])), rows: slices.Clone(e.NewestRows(len(e.Samples) - i)),
		Type: e.Type, Slot: e.Slot, Born: e.Born, Left: e.Left, Destroyed: e.Destroyed, ShownAs: e.ShownAs,
	}
	out.renumber(0)
	return out
}
