package ledger

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// callTimeout limits a call that is cheap to repeat, and retryWait follows one that has failed.
	callTimeout = time.Second
	retryWait   = 50 * time.Millisecond
	// slowTimeout limits a call that may carry a part of an entry.
	slowTimeout = 30 * time.Second
)

// hedge returns the first answer to a call. A slow answer cannot be told from a lost one, so it repeats the call without
// giving up the earlier ones. Those of a large call come ever more seldom, or they would be what makes it slow.
func hedge[T any](ctx context.Context, large bool, call func(context.Context) (T, error)) (T, error) {
	type answer struct {
		value T
		err   error
	}
	ctx, cancel := context.WithTimeout(ctx, slowTimeout)
	defer cancel()
	answers := make(chan answer, 1)
	for interval := callTimeout; ; {
		go func() {
			value, err := call(ctx)
			select {
			case answers <- answer{value, err}:
			default:
			}
		}()
		select {
		case a := <-answers:
			return a.value, a.err
		case <-time.After(interval):
		}
		if large {
			interval = min(2*interval, 4*callTimeout)
		}
	}
}

// last returns the newest message that matches, which must be a small one. If there is none, its Sequence is 0.
func (l *Ledger) last(ctx context.Context, subject string) (*jetstream.RawStreamMsg, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*callTimeout)
	defer cancel()
	return orNone(l.stream.GetLastMsgForSubject(ctx, l.records+subject))
}

// lastOf returns the newest of all that a region has written.
func (l *Ledger) lastOf(ctx context.Context, region int) (write, error) {
	return hedge(ctx, false, func(ctx context.Context) (write, error) {
		found, err := orNone(l.stream.GetLastMsgForSubject(ctx, l.records+everythingOf(region)))
		if err != nil {
			return write{}, err
		}
		return write{found.Sequence, found.Header.Get(writeHeader)}, nil
	})
}

// next is last for the oldest after a sequence number.
func (l *Ledger) next(ctx context.Context, subject string, after uint64) (*jetstream.RawStreamMsg, error) {
	return hedge(ctx, true, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		return orNone(l.stream.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(l.records+subject)))
	})
}

func orNone(msg *jetstream.RawStreamMsg, err error) (*jetstream.RawStreamMsg, error) {
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return new(jetstream.RawStreamMsg), nil
	}
	return msg, err
}

// publish stores a message if the newest that matches fence is the one expected.
func (l *Ledger) publish(ctx context.Context, msg *nats.Msg, fence string, expected uint64) (seq uint64, err error) {
	return hedge(ctx, len(msg.Data) > partBytes/16, func(ctx context.Context) (uint64, error) {
		own := &nats.Msg{Subject: msg.Subject, Data: msg.Data, Header: maps.Clone(msg.Header)}
		ack, err := l.js.PublishMsg(ctx, own,
			jetstream.WithExpectLastSequenceForSubject(expected, l.records+fence), jetstream.WithRetryAttempts(0))
		if err != nil {
			return 0, err
		}
		return ack.Sequence, nil
	})
}

// replace stores the only message of a subject, in place of the one that was read.
func (l *Ledger) replace(ctx context.Context, subject string, read *jetstream.RawStreamMsg, data []byte) error {
	_, err := l.publish(ctx, l.rollup(subject, data), subject, read.Sequence)
	return err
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
