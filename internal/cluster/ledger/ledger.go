// Package ledger keeps a world's records in one JetStream stream: each region's lease, its checkpoint, and what it
// has handed to others.
//
// All that a region writes lies under one subject prefix, and every write names the last before it. So a new holder's
// first write shuts the old one out for good, and a handover is either stored under a valid lease or never happened.
// Start at [Leases.Claim], which returns the [Holder] that writes for a region.
package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// callTimeout limits one read or write, and retryWait follows one that has failed.
	callTimeout = time.Second
	retryWait   = 50 * time.Millisecond
)

// A Ledger is safe for concurrent use.
type Ledger struct {
	js     jetstream.JetStream
	stream jetstream.Stream
	// What is stored under records is then published under echoes.
	records, echoes string
}

// Open makes the stream if there is none, and otherwise leaves it as it is.
func Open(ctx context.Context, js jetstream.JetStream, prefix string, replicas int) (l *Ledger, err error) {
	ctx, cancel := context.WithTimeout(ctx, 4*callTimeout)
	defer cancel()
	l = &Ledger{js: js, records: prefix + ".world.", echoes: prefix + ".stored."}
	if l.stream, err = js.Stream(ctx, prefix+"-world"); errors.Is(err, jetstream.ErrStreamNotFound) {
		// With no direct gets, every read goes to the leader.
		l.stream, err = js.CreateStream(ctx, jetstream.StreamConfig{
			Name: prefix + "-world", Subjects: []string{l.records + ">"}, Replicas: replicas, AllowRollup: true,
			RePublish: &jetstream.RePublish{Source: l.records + ">", Destination: l.echoes + ">"},
		})
	}
	return l, err
}

func everythingOf(region int) string { return fmt.Sprint(region, ".>") }
func leaseOf(region any) string      { return fmt.Sprint(region, ".lease") }
func checkpointOf(region int) string { return fmt.Sprint(region, ".checkpoint") }
func handovers(from, to any) string  { return fmt.Sprint(from, ".to.", to) }

// last returns the newest message that matches. If there is none, its Sequence is 0.
func (l *Ledger) last(ctx context.Context, subject string) (*jetstream.RawStreamMsg, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return orNone(l.stream.GetLastMsgForSubject(ctx, l.records+subject))
}

// next is last for the oldest after a sequence number.
func (l *Ledger) next(ctx context.Context, subject string, after uint64) (*jetstream.RawStreamMsg, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*callTimeout)
	defer cancel()
	return orNone(l.stream.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(l.records+subject)))
}

func orNone(msg *jetstream.RawStreamMsg, err error) (*jetstream.RawStreamMsg, error) {
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return new(jetstream.RawStreamMsg), nil
	}
	return msg, err
}

// publish stores a message if the newest that matches fence is the one expected.
func (l *Ledger) publish(ctx context.Context, msg *nats.Msg, fence string, expected uint64) (seq uint64, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	ack, err := l.js.PublishMsg(ctx, msg,
		jetstream.WithExpectLastSequenceForSubject(expected, l.records+fence), jetstream.WithRetryAttempts(0))
	if err != nil {
		return 0, err
	}
	return ack.Sequence, nil
}

// rollup returns a message that takes the place of all before it on its subject.
func (l *Ledger) rollup(subject string, data []byte) *nats.Msg {
	msg := nats.NewMsg(l.records + subject)
	msg.Data = data
	msg.Header.Set(jetstream.MsgRollup, jetstream.MsgRollupSubject)
	return msg
}

// purge removes a subject's messages before a sequence number.
func (l *Ledger) purge(ctx context.Context, subject string, before uint64) error {
	if before <= 1 {
		return nil // which NATS would take for no bound
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return l.stream.Purge(ctx, jetstream.WithPurgeSubject(l.records+subject), jetstream.WithPurgeSequence(before))
}

// LoadOrStore returns what every server of the world must agree on. If no server has stored that yet, it stores spec.
func LoadOrStore[T any](ctx context.Context, l *Ledger, spec T) (stored T, err error) {
	const subject = "charter"
	found, err := l.last(ctx, subject)
	if err != nil {
		return stored, err
	} else if found.Sequence != 0 {
		err = json.Unmarshal(found.Data, &stored)
		return stored, err
	}
	data, err := json.Marshal(spec)
	if err == nil {
		_, err = l.publish(ctx, l.rollup(subject, data), subject, 0)
	}
	return spec, err
}

// newEpoch returns a number above all that it has returned to anyone before.
func (l *Ledger) newEpoch(ctx context.Context) (int64, error) {
	const subject = "epoch"
	found, err := l.last(ctx, subject)
	if err != nil {
		return 0, err
	}
	var epoch int64
	if found.Sequence != 0 {
		if epoch, err = strconv.ParseInt(string(found.Data), 10, 64); err != nil {
			return 0, err
		}
	}
	_, err = l.publish(ctx, l.rollup(subject, strconv.AppendInt(nil, epoch+1, 10)), subject, found.Sequence)
	return epoch + 1, err
}
