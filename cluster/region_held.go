package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/cluster/ledger"
	"github.com/afterimage/afterimage/internal/cluster/region"
	"github.com/afterimage/afterimage/internal/rooms"
	"github.com/afterimage/afterimage/internal/transport/udp"
)

// joinCheckpointDelay is how soon a checkpoint follows a player's joining or leaving, which a crash would undo.
const joinCheckpointDelay = 250 * time.Millisecond

// A heldRegion runs one region on this server, from its claim to its end.
type heldRegion struct {
	*World
	index  int
	holder *ledger.Holder
	log    *slog.Logger

	wanted  context.Context
	release context.CancelFunc
	// opened is set while the region takes players.
	opened  atomic.Pointer[region.Region]
	players atomic.Int64
	frames  int
	cork    udp.Cork
}

// region returns nil for a nil heldRegion too.
func (h *heldRegion) region() *region.Region {
	if h == nil {
		return nil
	}
	return h.opened.Load()
}

// hold runs a region that was just claimed.
func (w *World) hold(index int, holder *ledger.Holder) {
	log := w.member.log.With("region", index, "epoch", holder.Epoch())
	h := &heldRegion{World: w, index: index, holder: holder, log: log}
	h.wanted, h.release = context.WithCancel(w.member.ctx)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.held[index] = h
	w.running.Go(func() {
		defer h.release()
		err := h.run()
		switch {
		case errors.Is(err, ledger.ErrDeposed):
			h.log.Warn("a region ends here", "reason", err)
		case err != nil:
			h.log.Error("a region has failed, and will be restored from its checkpoint", "error", err)
			w.failedAt.Store(index, time.Now())
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.held, index)
	})
}

func (h *heldRegion) run() error {
	leased, lose := context.WithCancelCause(h.member.ctx)
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer lose(nil)
	tasks.Go(func() { lose(h.holder.Run(leased)) })

	err := h.restoreAndTick(leased, &tasks)
	h.holder.Release()
	select {
	case <-leased.Done():
	case <-time.After(h.member.config.Lease):
		h.log.Warn("the region could not be stored as it ended, and will be restored from its last checkpoint")
	}
	if cause := context.Cause(leased); errors.Is(cause, ledger.ErrDeposed) {
		return cause
	}
	return err
}

// restoreAndTick restores the region and runs its ticks. A panic ends this region alone.
func (h *heldRegion) restoreAndTick(leased context.Context, tasks *sync.WaitGroup) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("panic: %v\n%s", fault, debug.Stack())
		}
	}()
	history, err := h.holder.History(leased)
	if err != nil {
		return fmt.Errorf("reading its records: %w", err)
	}
	tick := h.spec.tickAt(time.Now())
	public := &Region{
		borders: &h.spec.Borders, index: h.index, epoch: h.holder.Epoch(), fresh: history.Checkpoint == nil,
	}
	defer public.close()
	step, err := h.restore(public, history, tick)
	if err != nil {
		return err
	}
	r := public.inner
	mirrors, err := h.listenForMirrors(r)
	if err != nil {
		return err
	}
	defer func() { _ = mirrors.Unsubscribe() }()
	tasks.Go(func() {
		if h.holder.Follow(leased, history, func(e ledger.Entry) { r.ReceiveHandover(e.From, e.Seq, e.Data) }) != nil {
			h.release()
		}
	})
	// A region that has handed anything over must never count as fresh again.
	if err := h.checkpoint(r); err != nil {
		return err
	}
	h.opened.Store(r)
	defer h.opened.Store(nil)
	h.log.Info("a region runs here", "fresh", public.fresh)
	if err := h.runTicks(leased, r, step, tick); err != nil {
		return err
	}
	return h.checkpoint(r)
}

func (h *heldRegion) restore(r *Region, history *ledger.History, tick int64) (step func(*afterimage.Step), err error) {
	if r.server, err = afterimage.NewServer(h.schema, h.config.Server); err != nil {
		return nil, err
	}
	r.inner, err = region.New(r.server, region.Config{
		Map: h.spec.Borders, Key: h.spec.Key, PlayerData: reflect.TypeOf(h.config.PlayerData),
		ViewRadius: float64(h.config.Server.ViewRadius), Margin: float64(h.config.Margin),
		Index: h.index, Epoch: r.epoch, Patience: time.Second / time.Duration(4*h.spec.TickRate), Log: h.log,
	}, regionNetwork{h}, tick)
	if err != nil {
		return nil, err
	}
	if step, err = h.open(r); err != nil {
		return nil, fmt.Errorf("opening it: %w", err)
	}
	var since []region.Handover
	for _, e := range history.Handovers {
		since = append(since, region.Handover(e))
	}
	return step, r.inner.Restore(history.Checkpoint, since, time.Now())
}

func (h *heldRegion) checkpoint(r *region.Region) error {
	encode, marks, err := r.Checkpoint()
	if err != nil {
		return fmt.Errorf("taking a checkpoint: %w", err)
	}
	h.holder.StoreCheckpoint(encode, marks)
	return nil
}

// runTicks goes on after the given tick, until the region is released or lost.
func (h *heldRegion) runTicks(leased context.Context, r *region.Region, step func(*afterimage.Step), tick int64) error {
	timer, stored := time.NewTimer(0), time.Now()
	defer timer.Stop()
	for ; ; tick++ {
		timer.Reset(time.Until(h.spec.due(tick + 1)))
		select {
		case <-timer.C:
		case <-h.wanted.Done():
			return nil
		case <-leased.Done():
			return context.Cause(leased)
		}
		now := time.Now()
		if oldest := h.spec.tickAt(now.Add(-rooms.MaxCatchUp)); oldest > tick {
			h.missed.Add(oldest - tick)
			tick = oldest
			r.SkipTo(tick)
		}
		if h.checkLease(r.Stalled()) {
			r.Idle(now)
			continue
		}
		var err error
		h.cork.During(func() { err = r.Tick(now, step) })
		age := now.Sub(stored)
		due := age >= h.config.CheckpointInterval || r.PlayersChanged() && age >= joinCheckpointDelay
		if due && err == nil && !h.holder.Storing() {
			stored, err = now, h.checkpoint(r)
		}
		h.players.Store(int64(r.Players()))
		if err != nil {
			return err
		}
	}
}

// checkLease reports whether the region must pause because its lease has run out, and logs each change.
func (h *heldRegion) checkLease(wasStalled bool) (stalled bool) {
	switch stalled = !h.holder.Valid(); {
	case stalled && !wasStalled:
		h.log.Warn("the region's lease has run out; it is paused until NATS answers", "cause", h.holder.WriteError())
	case wasStalled && !stalled:
		h.log.Info("the region plays on")
	}
	return stalled
}

// mirrorSubject includes the build, so that builds which differ never receive each other's mirrors.
func (h *heldRegion) mirrorSubject(from, to any) string {
	return fmt.Sprint(h.member.prefix, ".mirror.", h.build, ".", from, ".", to)
}

func (h *heldRegion) listenForMirrors(r *region.Region) (*nats.Subscription, error) {
	reassembler := ledger.Reassembler{}
	return h.member.conn.Subscribe(h.mirrorSubject("*", h.index), func(msg *nats.Msg) {
		if frame, whole := reassembler.Add(msg.Subject, msg.Header, msg.Data); whole {
			r.ReceiveMirrorFrame(frame)
		}
	})
}

// regionNetwork is the rest of the world, as a region sees it.
type regionNetwork struct{ *heldRegion }

func (n regionNetwork) SendMirrorFrame(to int, frame []byte) {
	n.frames++
	name := fmt.Sprint(n.holder.Epoch(), ".", n.frames)
	for msg := range ledger.Split(n.member.conn, n.mirrorSubject(n.index, to), name, frame) {
		if n.member.conn.PublishMsg(msg) != nil {
			return // the other region will ask for a fresh start
		}
	}
}

func (n regionNetwork) SendHandover(to int, encode func() []byte) { n.holder.StoreHandover(to, encode) }

func (n regionNetwork) Reachable(index int) bool {
	lease, responsive := n.leases.Lease(index)
	return responsive && lease.Build == n.build && n.holder.Responsive() && n.member.conn.IsConnected()
}

func (n regionNetwork) Servers() []string { return *n.servers.Load() }
