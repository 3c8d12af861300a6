package ledger

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
)

// While NATS elects a leader no lease can be renewed, and none can be claimed, but plain messages still pass. So a
// server plays on if every other promises, again and again, not to claim its regions for another lease.

// electionTime bounds how long after its last renewal a lease can be extended. Elections take 4 to 9 s.
const electionTime = 20 * time.Second

// askAgainAfter is short, since the servers that were on the leader's node miss what is sent while they find another.
const askAgainAfter = 100 * time.Millisecond

func (l *Ledger) vouchSubject() string { return l.config.Prefix + ".vouch" }

func (l *Ledger) vouch(msg *nats.Msg) {
	l.mu.Lock()
	maps.DeleteFunc(l.vouchedFor, func(_ string, at time.Time) bool { return time.Since(at) > time.Hour })
	l.vouchedFor[string(msg.Data)] = time.Now()
	l.mu.Unlock()
	_ = msg.Respond([]byte(l.config.Server)) // or the asker pauses
}

// Extend keeps the leases of some holders valid if they are late, and all the servers agree. Call it every Renewal.
// It reports whether they agree, and an election could still be all that is wrong.
func (l *Ledger) Extend(ctx context.Context, holders []*Holder, servers []string) (electing bool) {
	holders = slices.DeleteFunc(slices.Clone(holders), func(h *Holder) bool { return !h.mayExtend() })
	if len(holders) == 0 {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, 2*Renewal(holders[0].length))
	defer cancel()
	asked := time.Now()
	if !l.ask(ctx, servers) {
		return false
	}
	for _, h := range holders {
		h.extend(asked)
	}
	return holders[0].sinceRenewal() < electionTime/2
}

// ask reports whether all the servers have promised. This one's own answer shows that NATS still passes messages.
func (l *Ledger) ask(ctx context.Context, servers []string) bool {
	conn := l.js.Conn()
	answers, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return false
	}
	defer func() { _ = answers.Unsubscribe() }()
	silent := append(slices.Clone(servers), l.config.Server)
	for len(silent) > 0 && ctx.Err() == nil {
		_ = conn.PublishRequest(l.vouchSubject(), answers.Subject, []byte(l.config.Server)) // or the next round does
		silent = stillSilent(ctx, answers, silent)
	}
	return len(silent) == 0
}

// stillSilent reads answers for one round, or until all the servers have given one.
func stillSilent(ctx context.Context, answers *nats.Subscription, servers []string) []string {
	round, cancel := context.WithTimeout(ctx, askAgainAfter)
	defer cancel()
	for len(servers) > 0 {
		answer, err := answers.NextMsgWithContext(round)
		if err != nil {
			<-round.Done() // a broken connection fails at once, and must not make the rounds spin
			break
		}
		servers = slices.DeleteFunc(servers, func(id string) bool { return id == string(answer.Data) })
	}
	return servers
}

func (h *Holder) mayExtend() bool {
	late := h.sinceRenewal()
	return late > 2*Renewal(h.length) && late < electionTime-h.length && h.Valid()
}

// extend does nothing to a lease that has run out, which may have been claimed before the promise.
func (h *Holder) extend(asked time.Time) {
	if h.Valid() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.extendedAt = asked
	}
}
