package cluster

import (
	"context"
	"fmt"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/rooms"
	"github.com/afterimage/afterimage/internal/transport/wait"
)

func (w *World) rate() rooms.TickRate { return rooms.TickRate(w.greeter.TickRate()) }

// runTicks goes on until the region is ready to move, or has failed or been lost.
func (h *heldRegion) runTicks(running context.Context, step func(*afterimage.Step)) (err error) {
	r, moving := h.inner, false
	for err == nil && !r.ReadyToMove() {
		if !h.awaitTick(running) {
			return context.Cause(running)
		}
		if h.holder.Epoch() != h.epoch {
			h.moveTo(h.member.id) // the game may have kept the old one
		}
		if !moving && h.wanted.Err() != nil {
			moving = true
			h.holder.Close(h.successorID())
			r.BeginMove(h.successorID() != "")
		}
		now := time.Now()
		h.tickedAt.Store(&now)
		if stalled := h.checkLease(r.Stalled()); stalled && moving {
			return nil
		} else if stalled {
			r.Idle(now)
			continue
		}
		h.lobby.cork.During(func() { err = r.Tick(now, step) })
		h.players.Store(int64(r.Players()))
		if err == nil && r.PlayersChanged() {
			err = h.checkpointAfter(promptCheckpoint)
		} else if err == nil {
			err = h.checkpointAfter(h.config.CheckpointInterval)
		}
	}
	return err
}

// awaitTick waits until the next tick is due, and skips those that are long overdue. It reports false if ctx has ended.
func (h *heldRegion) awaitTick(ctx context.Context) bool {
	wait.Sleep(ctx, h.rate().Due(h.tick+1)-h.ledger.Now())
	if oldest := h.rate().TickAt(max(h.ledger.Now()-rooms.MaxCatchUp, 0)); oldest > h.tick {
		h.missed.Add(oldest - h.tick)
		h.tick = oldest
		h.inner.SkipTo(oldest)
	}
	h.tick++
	return ctx.Err() == nil
}

// checkLease reports whether the region must pause because its lease has run out, and logs each change.
func (h *heldRegion) checkLease(wasStalled bool) (stalled bool) {
	switch stalled = !h.holder.Valid(); {
	case stalled && !wasStalled:
		h.log.Warn("the region's lease has run out; it is paused until NATS answers", "cause", h.whyUnstored())
	case wasStalled && !stalled:
		h.log.Info("the region plays on")
	}
	return stalled
}

// checkpointAfter takes a checkpoint if the last is of some age, and has been stored.
func (h *heldRegion) checkpointAfter(age time.Duration) error {
	waited, storing := h.holder.Storing()
	switch {
	case storing && waited > h.slowCheckpoint() && !h.slow:
		h.slow = true
		h.log.Warn("a checkpoint is slow to be stored, and a crash would undo more", "waited", waited, "cause", h.whyUnstored())
	case storing && waited > promptCheckpoint:
		h.storingAt = time.Now() // nothing crosses meanwhile, so the next leaves time for that
	case !storing && time.Since(h.takenAt) >= min(age, h.config.CheckpointInterval) && time.Since(h.storingAt) > 2*promptCheckpoint:
		return h.store(h.inner.Checkpoint())
	}
	return nil
}

func (h *heldRegion) store(encode func() []byte, marks map[int]uint64, err error) error {
	if err != nil {
		return fmt.Errorf("taking a checkpoint: %w", err)
	}
	h.takenAt, h.slow = time.Now(), false
	h.holder.StoreCheckpoint(encode, marks)
	return nil
}
