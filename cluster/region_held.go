package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/cluster/ledger"
	"github.com/afterimage/afterimage/internal/cluster/region"
	"github.com/afterimage/afterimage/internal/transport/wait"
)

const (
	// promptCheckpoint is how soon a checkpoint follows a player's joining or leaving, or a transfer.
	promptCheckpoint = 250 * time.Millisecond
	// lingerTime is how long a region that has moved keeps its clients' sessions.
	lingerTime = 5 * time.Second
	// lastStoreTime bounds the wait for a region's last checkpoint, while NATS answers.
	lastStoreTime = time.Minute
)

// A heldRegion runs one region on this server, from its claim to its end.
type heldRegion struct {
	*World
	index  int
	epoch  int64
	world  string
	holder *ledger.Holder
	lobby  *lobby
	log    *slog.Logger
	heldAt time.Time

	// wanted ends when the region is to move.
	wanted    context.Context
	unwant    context.CancelFunc
	successor atomic.Pointer[string]
	// opened is set while the region takes players.
	opened   atomic.Pointer[region.Region]
	players  atomic.Int64
	tickedAt atomic.Pointer[time.Time]

	frames       chan outboundFrame
	disconnected atomic.Bool

	// The rest belongs to the region's goroutine.
	inner *region.Region
	tick  int64 // the last that has run
	// takenAt is when the last checkpoint was taken, and storingAt when it was last seen to be unstored.
	takenAt, storingAt time.Time
	slow, moved        bool
}

// region returns nil for a nil heldRegion too.
func (h *heldRegion) region() *region.Region {
	if h == nil {
		return nil
	}
	return h.opened.Load()
}

// moveTo begins a planned move. With no successor, any server may take the region later.
func (h *heldRegion) moveTo(successor string) {
	h.successor.CompareAndSwap(nil, &successor)
	h.unwant()
}

func (h *heldRegion) successorID() string { return *cmp.Or(h.successor.Load(), new(string)) }

// hold runs a region that was just claimed.
func (w *World) hold(index int, holder *ledger.Holder) {
	h := &heldRegion{
		World: w, index: index, epoch: holder.Epoch(), world: w.ledger.Spec().World(), holder: holder, heldAt: time.Now(),
		log: w.member.log.With("region", index, "epoch", holder.Epoch()), frames: make(chan outboundFrame, maxUnsentFrames),
	}
	h.wanted, h.unwant = context.WithCancel(w.member.ctx)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.held[index], h.lobby = h, cmp.Or(w.lobbies[index], w.newLobby())
	delete(w.lobbies, index)
	w.running.Go(h.run)
}

func (h *heldRegion) run() {
	leased, lose := context.WithCancelCause(h.member.ctx)
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer lose(nil)
	defer h.unwant()
	tasks.Go(func() { lose(h.holder.Run(leased)) })

	err := h.restoreAndTick(leased, &tasks)
	failed := err != nil && !errors.Is(context.Cause(leased), ledger.ErrDeposed) && h.member.ctx.Err() == nil
	h.mu.Lock()
	if delete(h.held, h.index); failed {
		h.failedAt[h.index] = time.Now()
		h.log.Error("a region has failed, and will be restored from its checkpoint", "error", err)
	}
	h.mu.Unlock()
	h.holder.Release()
	h.endSessions()
	h.awaitRelease(leased)
}

func (h *heldRegion) endSessions() {
	defer h.lobby.Close()
	if h.inner == nil {
		return
	}
	defer h.inner.Close()
	for until := time.Now().Add(lingerTime); h.moved && time.Now().Before(until) && h.awaitTick(h.member.ctx); {
		h.lobby.cork.During(func() { h.moved = h.inner.Linger(time.Now()) })
	}
}

func (h *heldRegion) awaitRelease(leased context.Context) {
	for began := time.Now(); leased.Err() == nil; wait.Sleep(leased, placeInterval) {
		if waited := time.Since(began); waited > lastStoreTime || waited > h.member.config.Lease && !h.holder.Valid() {
			h.log.Warn("the region could not be stored as it ended, and will be restored from its last checkpoint",
				"cause", h.whyUnstored())
			return
		}
	}
	if cause := context.Cause(leased); errors.Is(cause, ledger.ErrDeposed) {
		h.log.Warn("a region ends here", "reason", cause)
	}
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
	public := &Region{borders: h.borders(), index: h.index, holder: h.holder, fresh: history.Checkpoint == nil}
	defer public.close()
	step, err := h.restore(public, history)
	if err != nil {
		return err
	}
	r := h.inner
	running, stop := context.WithCancelCause(leased)
	defer stop(nil)
	tasks.Go(func() { stop(h.exchangeFrames(running, r)) })
	tasks.Go(func() {
		stop(h.holder.Follow(running, history, func(e *ledger.Entry) { r.ReceiveHandover(e.From, e.Number, e.Data) }))
	})
	// A region that has handed anything over must never count as fresh again.
	if err := h.store(r.Checkpoint()); err != nil {
		return err
	}
	h.opened.Store(r)
	defer h.opened.Store(nil)
	h.log.Info("a region runs here", "fresh", public.fresh)
	if err := h.runTicks(running, step); err != nil {
		return err
	}
	err = h.store(r.Move())
	h.moved = err == nil
	return err
}

func (h *heldRegion) restore(r *Region, history *ledger.History) (step func(*afterimage.Step), err error) {
	if r.server, err = afterimage.NewServer(h.schema, h.config.Server); err != nil {
		return nil, err
	}
	h.tick = h.rate().TickAt(h.ledger.Now())
	h.inner, err = region.New(r.server, region.Config{
		Map: *h.borders(), Tickets: h.tickets(), PlayerData: reflect.TypeOf(h.config.PlayerData),
		ViewRadius: float64(h.config.Server.ViewRadius), Margin: float64(h.config.Margin),
		Index: h.index, Epoch: h.epoch, Prefix: h.holder.Prefix(), Build: h.builds.own.ID, Lobby: h.lobby.Lobby,
		Patience: h.rate().Due(1) / 4, Log: h.log,
	}, regionNetwork{h}, h.tick)
	if r.inner = h.inner; err != nil {
		return nil, err
	}
	if step, err = h.open(r); err != nil {
		return nil, fmt.Errorf("opening it: %w", err)
	}
	var since []region.Handover
	for _, e := range history.Handovers {
		since = append(since, region.Handover{From: e.From, To: e.To, Number: e.Number, Data: e.Data})
	}
	return step, h.inner.Restore(history.Checkpoint, since, time.Now())
}
