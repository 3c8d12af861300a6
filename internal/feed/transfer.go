package feed

import (
	"github.com/afterimage/afterimage/internal/entropy"
	"github.com/afterimage/afterimage/internal/wire"
)

// transferBacklog is how much may wait to leave before another entity is pinned. Pinning no sooner keeps it fresh.
func (f *Feed) transferBacklog(w *Worker) int { return f.Budget.Rate() / w.Cadence.SendRate }

// transfer pins an entity that is too large for a packet at its present version, and sends that reliably.
func (f *Feed) transfer(w *Worker, i int) {
	s, d := &f.slots[i], &f.details[i]
	head := wire.Transfer{Slot: int64(i), Born: d.born, Frame: w.Frame}
	basis := f.basisOf(i)
	var words []entropy.Word
	switch {
	case basis.Frames != 0 && s.sent-basis.Newest > wire.TransferLag:
		return
	case basis.Frames != 0 && w.gatherBasis(s.copy, basis.Newest, 1, false):
		head.Base, words = basis.Newest, w.appendRecord(nil, s.copy)
		if s.copy.Form.MaxRefs > 0 {
			words = f.appendRefs(w, words, i, basis.Newest)
		}
	default:
		words = f.codeWhole(w, i)
	}

	var e entropy.Encoder
	e.Reset(bytesOf(entropy.Cost(words)) + 2)
	e.Words(words)
	f.streams.Out[wire.TransferStream].Push(transferTag(i, w.Frame), append(head.Append(nil), e.Finish()...))
	s.markSent(w.Frame)
	s.flags |= pinned
	d.awaited = int32(w.Frame)
}

func transferTag(slot int, frame int64) uint64 { return uint64(frame)*wire.MaxSlots + uint64(slot) }

// withdraw stops a slot's transfer, whose content the client may no longer see.
func (f *Feed) withdraw(i int) {
	if s := &f.slots[i]; s.flags&pinned != 0 {
		pinnedFrame := f.lastFrame - int64(int32(f.lastFrame)-f.details[i].awaited)
		f.streams.Out[wire.TransferStream].Withdraw(transferTag(i, pinnedFrame))
		s.flags &^= pinned
	}
}

// onTransferred may hear of a transfer that was withdrawn too late to stop it.
func (f *Feed) onTransferred(tag uint64) {
	i, frame := int(tag%wire.MaxSlots), int64(tag/wire.MaxSlots)
	if d := &f.details[i]; d.born != 0 && d.born <= frame {
		if d.awaited == int32(frame) {
			f.slots[i].flags &^= pinned
		}
		f.leaveCohort(i)
		f.confirm(i, frame)
	}
}
