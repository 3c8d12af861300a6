package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/afterimage/afterimage/internal/transport/wait"
)

// A server is alive for as long as its key is set. The key has no time to live, which would also run out while NATS is
// down. The other servers remove it instead (see roster), and its owner finds that out when it next renews.

const (
	serverKeys = "server."
	retryWait  = 500 * time.Millisecond
)

// MemberInfo is a member of a fleet, as the others see it.
type MemberInfo struct {
	ID  string `json:"id"`
	URL string `json:"url"`
	// Clients are connected or hold a token.
	Clients    int  `json:"clients"`
	MaxClients int  `json:"maxClients"`
	Rooms      int  `json:"rooms"`
	Draining   bool `json:"draining"`
}

// A memberStatus is the value of a server's key.
type memberStatus struct {
	MemberInfo
	// Build is that of a world's server.
	Build      string        `json:"build,omitempty"`
	TakesRooms bool          `json:"takesRooms"`
	Lease      time.Duration `json:"leaseNs"`
}

// A lease is this server's own.
type lease struct {
	revision uint64 // of the last renewal that is known to have worked
	// reconnects is how many the connection had made before that renewal.
	reconnects atomic.Uint64
	// dataLostAt is when NATS was last found to have lost the fleet's records.
	dataLostAt atomic.Pointer[time.Time]
	// reached is notified by each sign that the NATS server in use is still in its cluster.
	reached wait.Signal
}

func (m *Member) status() memberStatus {
	s := memberStatus{MemberInfo: MemberInfo{ID: m.id, URL: m.fleet.URL, Draining: m.Draining()}, Lease: m.config.Lease, Build: m.build}
	s.Rooms, s.Clients, s.MaxClients, s.TakesRooms = m.fleet.Load()
	return s
}

func (m *Member) renewLoop() {
	reconnected := m.conn.StatusChanged(nats.CONNECTED)
	for failing := false; ; {
		interval := m.config.renewInterval()
		if failing {
			interval = min(interval, retryWait)
		}
		select {
		case <-time.After(interval):
		case <-reconnected:
		case <-m.ctx.Done():
			return
		}
		// A higher revision is no echo either: it is from before NATS lost data, and the watch waits for one higher still.
		echoed := m.roster.revisionOf(m.id) == m.lease.revision
		err := m.renew(m.ctx)
		switch {
		case err != nil && !failing && m.ctx.Err() == nil:
			m.log.Warn("cannot renew the lease in NATS; rooms play on, but no others can be reached", "error", err)
		case err == nil && failing:
			m.log.Info("the lease is renewed again")
		}
		failing = err != nil
		if !failing {
			m.claims.changed.Notify()
			if !echoed {
				m.roster.restartWatch()
			}
		}
	}
}

// leaveDeadNodes tries the next NATS server whenever renewals have stopped. One that has lost its cluster still answers
// pings, so the client would stay on it.
func (m *Member) leaveDeadNodes() {
	for {
		select {
		case <-m.lease.reached:
		case <-m.ctx.Done():
			return
		case <-time.After(max(m.config.Lease/2, time.Second)):
			if m.conn.IsConnected() && len(m.conn.Servers()) > 1 {
				m.log.Debug("trying another NATS server", "from", m.conn.ConnectedAddr())
				_ = m.conn.ForceReconnect() // it fails only once the connection is closed
			}
		}
	}
}

func (m *Member) renew(ctx context.Context) error {
	reconnects := m.conn.Stats().Reconnects
	if !m.conn.IsConnected() {
		return nats.ErrDisconnected
	}
	value, _ := json.Marshal(m.status()) // cannot fail
	attempt, cancel := context.WithTimeout(ctx, m.config.Lease/2)
	defer cancel()
	revision, err := m.store.write(attempt, serverKeys+m.id, value, m.lease.revision)
	if errors.Is(err, jetstream.ErrNoStreamResponse) {
		if _, err := m.store.ensure(ctx); err != nil {
			return err
		}
	} else if errors.Is(err, errConflict) {
		revision, err = m.register(ctx, value)
	}
	if err == nil {
		m.lease.revision = revision
		m.lease.reconnects.Store(reconnects)
		m.lease.reached.Notify()
	}
	return err
}

// register follows a renewal that was applied but not acknowledged, an eviction, or a loss of data in NATS.
func (m *Member) register(ctx context.Context, value []byte) (revision uint64, err error) {
	found, err := m.store.read(ctx, serverKeys+m.id)
	if err != nil {
		return 0, err
	}
	if found.revision < m.lease.revision {
		m.lease.dataLostAt.Store(new(time.Now()))
	}
	if found.value == nil {
		m.log.Warn("the fleet had given this server up; it joins again, without the rooms that others have taken")
	}
	if revision, err = m.store.write(ctx, serverKeys+m.id, value, found.revision); err == nil {
		// Any of the three may hide an earlier eviction, during which others were free to take this server's rooms.
		m.claims.invalidate()
	}
	return revision, err
}

// recovering reports whether other servers may have yet to claim their rooms again. Until the lease has been
// renewed over a new connection, there is no telling.
func (m *Member) recovering() bool {
	if m.lease.reconnects.Load() != m.conn.Stats().Reconnects {
		return true
	}
	since := m.lease.dataLostAt.Load()
	return since != nil && time.Since(*since) < m.config.Lease
}

// alive reports whether a server is in the fleet. Only NATS itself, not the roster, can say no.
func (m *Member) alive(ctx context.Context, id string) (bool, error) {
	if m.roster.revisionOf(id) != 0 {
		return true, nil
	}
	found, err := m.store.read(ctx, serverKeys+id)
	return found.value != nil, err
}

// deregister removes as many of this server's keys as time allows. The others remove the rest after the lease.
func (m *Member) deregister() {
	ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
	defer cancel()
	m.claims.reconcile(ctx)
	if found, err := m.store.read(ctx, serverKeys+m.id); err == nil && found.value != nil {
		_ = m.store.remove(ctx, serverKeys+m.id, found.revision)
	}
}
