package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/afterimage/afterimage/internal/cluster/build"
)

const (
	// mixedTime is how long a world counts as mixed after a server of another build was last seen. It may be restarting.
	mixedTime = 10 * time.Minute
	// askAgainAfter follows a request for a build's description that got no answer.
	askAgainAfter = 2 * time.Second
)

// builds knows what the servers of other builds can take of this one's.
type builds struct {
	own *build.Description

	mu sync.Mutex
	// refusals go by build and type. A build that is missing has not described itself, and takes nothing.
	refusals         map[string]map[string]string
	mixedAt, askedAt time.Time
}

func (b *builds) name() string { return fmt.Sprintf("%x", b.own.ID) }

func (m *Member) buildSubject(name string) string { return m.prefix + ".build." + name }

func (b *builds) serve(m *Member) error {
	b.refusals = map[string]map[string]string{b.name(): {}}
	described, _ := json.Marshal(b.own) // it has no field that could fail
	_, err := m.conn.Subscribe(m.buildSubject(b.name()), func(msg *nats.Msg) {
		if err := msg.Respond(described); errors.Is(err, nats.ErrMaxPayload) {
			m.log.Error("this server's types cannot be described to another version: raise max_payload in NATS")
		}
	})
	return err
}

// learn asks for the description of each build in the fleet that is new.
func (b *builds) learn(ctx context.Context, m *Member) {
	for _, name := range m.roster.builds() {
		if !b.mustAsk(name) {
			continue
		}
		asking, cancel := context.WithTimeout(ctx, storeTimeout)
		reply, err := m.conn.RequestWithContext(asking, m.buildSubject(name), nil)
		cancel()
		var other build.Description
		if err != nil || json.Unmarshal(reply.Data, &other) != nil {
			continue
		}
		refusals := other.Refusals(b.own)
		for typeName, reason := range refusals {
			m.log.Warn("a server of another version cannot take one of this one's types, which stays on this side of its borders",
				"type", cmp.Or(typeName, "PlayerData"), "reason", reason)
		}
		b.mu.Lock()
		b.refusals[name], b.askedAt = refusals, time.Time{}
		b.mu.Unlock()
	}
}

func (b *builds) mustAsk(name string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if name != b.name() {
		b.mixedAt = time.Now()
	}
	if b.refusals[name] != nil || time.Since(b.askedAt) < askAgainAfter {
		return false
	}
	b.askedAt = time.Now()
	return true
}

// refusedBy returns the types that a build cannot take, if it is known. The map does not change.
func (b *builds) refusedBy(name string) (types map[string]string, known bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	types, known = b.refusals[name]
	return types, known
}

func (b *builds) mixed() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return time.Since(b.mixedAt) < mixedTime
}
