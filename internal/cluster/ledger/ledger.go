// Package ledger keeps a world's records in one JetStream stream: each region's lease, its checkpoint, and what it
// has handed to others.
//
// All that a region writes lies under one subject prefix, and every write names the last before it. So a new holder's
// first write shuts the old one out for good, and a handover is either stored under a valid lease or never happened.
// A holder also keeps what it has stored, and stores it again if NATS loses it. Start at [Open], and then at
// [Ledger.Claim], which returns the [Holder] that writes for a region.
//
// A key with a time to live could not do that: it runs out during an outage too, and says nothing of writes under way.
// Entries are numbered from the epoch, which has the wall clock as its floor, and never by the stream, whose numbers go
// back when data is lost. A lease long enough to outlast an election would slow every recovery, so servers vouch for
// each other instead (vouch.go).
package ledger

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/afterimage/afterimage/internal/transport/wait"
)

// Config is one server's.
type Config struct {
	// Prefix starts the names of the stream and the subjects.
	Prefix   string
	Replicas int
	Server   string
	// Patience is how long to look for running servers, which may still be reconnecting to a NATS that has just started.
	Patience time.Duration
	// WallClock is read only to start the world's time, and for epochs.
	WallClock func() time.Time
	Log       *slog.Logger
}

// A Ledger is safe for concurrent use.
type Ledger struct {
	// Changed is notified when a region is released, or its holder names a successor.
	Changed wait.Signal

	config Config
	js     jetstream.JetStream
	stream jetstream.Stream
	// What is stored under records is then published under echoes.
	records, echoes string

	spec  atomic.Pointer[Spec]
	clock clock
	// terms counts the changes of any lease's Term.
	terms atomic.Int64

	mu     sync.Mutex
	leases []leaseState
	// joinedAt is set if this server has given up a world of its own for this one.
	joinedAt time.Time
	// highest is the most that any claim is known to have taken.
	highest counters
	// surveyed is closed and replaced when a server starts.
	surveyed chan struct{}
	// vouchedFor says when each server last asked for more time.
	vouchedFor map[string]time.Time
}

// Open joins the world that is running or stored. If there is none, it starts one with the spec.
func Open(ctx context.Context, js jetstream.JetStream, config Config, proposed Spec) (*Ledger, error) {
	l := &Ledger{
		Changed: wait.NewSignal(), config: config, js: js, vouchedFor: map[string]time.Time{}, surveyed: make(chan struct{}),
		records: config.Prefix + ".world.", echoes: config.Prefix + ".stored.",
	}
	var err error
	if l.stream, err = l.ensureStream(ctx); err != nil {
		return nil, err
	}
	running := l.survey(ctx)
	if running == nil {
		if running, err = l.startWorld(ctx, proposed); err != nil {
			return nil, err
		}
	}
	l.adopt(running)
	if err := l.Settle(ctx); err != nil {
		return nil, err
	}
	for subject, handler := range map[string]nats.MsgHandler{
		l.echoes + leaseOf("*"): l.hearRenewal, l.surveySubject(): l.answerSurvey, l.vouchSubject(): l.vouch,
	} {
		if _, err := js.Conn().Subscribe(subject, handler); err != nil {
			return nil, err
		}
	}
	return l, js.Conn().Publish(l.surveySubject(), nil) // so that it hears every holder at once
}

// ensureStream leaves a stream that exists as it is, so that an operator can change it.
func (l *Ledger) ensureStream(ctx context.Context) (jetstream.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, 4*callTimeout)
	defer cancel()
	name := l.config.Prefix + "-world"
	stream, err := l.js.Stream(ctx, name)
	if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return stream, err
	}
	// With no direct gets, every read goes to the leader.
	return l.js.CreateStream(ctx, jetstream.StreamConfig{
		Name: name, Subjects: []string{l.records + ">"}, Replicas: l.config.Replicas, AllowRollup: true,
		RePublish: &jetstream.RePublish{Source: l.records + ">", Destination: l.echoes + ">"},
	})
}

func everythingOf(region int) string { return fmt.Sprint(region, ".>") }
func leaseOf(region any) string      { return fmt.Sprint(region, ".lease") }
func checkpointOf(region int) string { return fmt.Sprint(region, ".checkpoint") }
func handovers(from, to any) string  { return fmt.Sprint(from, ".to.", to) }

// regionOf returns the region that wrote to a subject.
func regionOf(subject, prefix string) (int, bool) {
	number, _, _ := strings.Cut(strings.TrimPrefix(subject, prefix), ".")
	region, err := strconv.Atoi(number)
	return region, err == nil && region >= 0
}
