package ledger

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/afterimage/afterimage/internal/cluster/partition"
)

const specSubject, countersSubject = "charter", "epoch"

// A Spec is what the first server of a world stores, and all later ones go by.
type Spec struct {
	Key [32]byte `json:"key"`
	// Start is when tick 0 was due.
	Start    time.Time     `json:"start"`
	TickRate int           `json:"tickRate"`
	Borders  partition.Map `json:"borders"`
}

// World tells a world from another that was started under the same name, after NATS had lost the first.
func (c *Spec) World() string { return fmt.Sprintf("%.8x", sha256.Sum256(c.Key[:])) }

// Spec returns the world's. It changes if this server has started a second world, and then finds the first running.
func (l *Ledger) Spec() *Spec { return l.spec.Load() }

// isForeign reports whether a record names another world. The first release wrote no name.
func (l *Ledger) isForeign(world string) bool { return world != "" && world != l.Spec().World() }

// startWorld returns the stored world, or else stores a new one.
func (l *Ledger) startWorld(ctx context.Context, spec Spec) (*knowledge, error) {
	found, err := l.last(ctx, specSubject)
	if err == nil && found.Sequence != 0 {
		spec = Spec{}
		err = json.Unmarshal(found.Data, &spec)
	} else if err == nil {
		err = l.storeSpec(ctx, found, &spec)
	}
	return &knowledge{Spec: spec, Time: max(l.config.WallClock().Sub(spec.Start), 0)}, err
}

func (l *Ledger) storeSpec(ctx context.Context, read *jetstream.RawStreamMsg, spec *Spec) error {
	data, err := json.Marshal(spec)
	if err != nil {
		return err
	}
	return l.replace(ctx, specSubject, read, data)
}

// Settle puts back the stream, the spec and the counters if NATS has lost them. Of two worlds, the elder stays.
func (l *Ledger) Settle(ctx context.Context) error {
	found, err := l.last(ctx, specSubject)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		if _, err = l.ensureStream(ctx); err == nil {
			found, err = l.last(ctx, specSubject)
		}
	}
	var stored Spec
	if err == nil && found.Sequence != 0 {
		err = json.Unmarshal(found.Data, &stored)
	}
	switch own := l.Spec(); {
	case err != nil || stored.Key == own.Key:
	case found.Sequence != 0 && stored.Start.Before(own.Start):
		l.config.Log.Error("this server started a new world when NATS had lost its data; it ends that, and joins the old one")
		l.adopt(&knowledge{Spec: stored})
	default:
		l.config.Log.Warn("NATS has lost the world's records; running servers store them again")
		err = l.storeSpec(ctx, found, own)
	}
	if err == nil {
		_, err = l.raiseCounters(ctx, false)
	}
	return err
}

// counters rise with each claim of any region.
type counters struct {
	// Prefix counts the claims.
	Prefix int64 `json:"prefix"`
	// Epoch is also at least the wall clock's milliseconds, which no loss of data can take back.
	Epoch int64 `json:"epoch"`
}

func (c counters) max(other counters) counters {
	return counters{max(c.Prefix, other.Prefix), max(c.Epoch, other.Epoch)}
}

// raiseCounters stores the highest that are known or, for a claim, higher ones.
func (l *Ledger) raiseCounters(ctx context.Context, claim bool) (counters, error) {
	found, err := l.last(ctx, countersSubject)
	if err != nil {
		return counters{}, err
	}
	var stored counters
	_, _ = fmt.Sscan(string(found.Data), &stored.Prefix, &stored.Epoch) // what it lacks is zero
	l.mu.Lock()
	l.highest = l.highest.max(stored)
	next := l.highest
	l.mu.Unlock()
	if claim {
		next = counters{next.Prefix + 1, max(next.Epoch+1, next.Prefix+1, l.config.WallClock().UnixMilli())}
	}
	if next != stored {
		err = l.replace(ctx, countersSubject, found, fmt.Append(nil, next.Prefix, next.Epoch))
	}
	return next, err
}
