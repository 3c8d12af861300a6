package replica

import (
	"math"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// gapMemory is for how long a sender that has skipped frames is expected to do so again.
const gapMemory = 2 * time.Second

// gaps is what the frames without a packet say: some were lost, and in others the server sent none.
type gaps struct {
	// busyFrame is the newest that had a record. The server follows that with another, unless it is short of budget
	// or time. Then it has left up to skipped frames out, most recently before skippedAt.
	busyFrame, skipped, skippedAt int64
	// The latest loss was noticed in lossFrame, and may have held frames after intactFrame.
	lossFrame, intactFrame int64
}

// noteGap takes a packet that is ahead of the newest by a number of packets, before its frame has become the newest.
func (r *Replica) noteGap(ahead int64) {
	frame := r.header.Frame
	if r.newest == 0 {
		return
	}
	if ahead > 1 {
		r.lossFrame, r.intactFrame = frame, max(r.newest, frame-ahead)
	}
	if ahead != 1 || frame <= r.newest {
		return
	}
	skipped := frame - r.newest - 1
	if r.busyFrame != r.newest && skipped <= r.idleFrames() {
		skipped = 0
	}
	if skipped >= r.skipped || frame-r.skippedAt > int64(r.cadence.Frames(gapMemory)) {
		r.skipped, r.skippedAt = skipped, frame
	}
}

func (r *Replica) idleFrames() int64 { return int64(r.cadence.Frames(wire.IdleInterval)) }

// QuietUntil returns the last frame for which the server may have had no packet to send.
func (r *Replica) QuietUntil() int64 {
	if r.busyFrame == r.newest {
		return r.newest + r.skipped
	}
	return r.newest + max(r.skipped, r.idleFrames())
}

// lostOnset returns the Onset of a sample that starts or stops an entity, and is not on its course. If a packet has just
// been lost, the change was probably in that.
func (r *Replica) lostOnset(frame int64) uint8 {
	if frame < r.lossFrame || frame > r.lossFrame+1 {
		return 0
	}
	return uint8(min(max(frame-r.intactFrame, 2), math.MaxUint8))
}
