package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"
)

const (
	placeInterval = 100 * time.Millisecond
	// settleInterval is how often a server checks that NATS still has the world.
	settleInterval = time.Second
	// preferredClaimTime is how long the server whose turn it is has to claim a region, before any other may.
	preferredClaimTime = time.Second
	// faultWait keeps a region that fails as it opens from doing so without a pause.
	faultWait = 2 * time.Second
	// fallbackServers is how many URLs a client is given, at which to look for its region if this server fails.
	fallbackServers = 6
)

// A placer spreads the regions evenly over the servers. Each server runs one. They need not agree, since the ledger
// lets only one claim succeed.
type placer struct {
	*World
	vacantSince map[int]time.Time
	// balancedAt is when this server was last found to have no more than its share, or gave up a region.
	balancedAt, settledAt time.Time
	// claimErr is why the last claim failed, until no region is vacant.
	claimErr error
}

// place runs a placer until ctx ends, and then has all the server's regions move.
func (w *World) place(ctx context.Context) error {
	p := &placer{World: w, vacantSince: map[int]time.Time{}, balancedAt: time.Now()}
	defer p.moveAll()
	for ctx.Err() == nil {
		if time.Since(p.settledAt) > settleInterval {
			p.noteLedger(cmp.Or(p.ledger.Settle(ctx), p.claimErr))
			p.settledAt = time.Now()
		}
		if err := p.checkSpec(); err != nil {
			return fmt.Errorf("cluster: %w", err)
		}
		p.builds.learn(ctx, p.member)
		p.closeLobbies()
		if counts := p.count(); !p.fillVacancies(ctx, counts) {
			p.claimErr = nil
			p.giveUpSurplus(counts)
		}
		select {
		case <-time.After(placeInterval):
		case <-p.ledger.Changed:
		case <-ctx.Done():
		}
	}
	return nil
}

func (p *placer) moveAll() {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	_ = p.member.Drain(ended) // which returns at once
	counts := p.takers(p.count())
	for _, h := range p.heldRegions() {
		successor := emptiest(counts, p.member.id)
		if h.moveTo(successor); successor != "" {
			counts[successor]++
		}
	}
}

// takers leaves out the servers whose builds could not restore this one's regions.
func (p *placer) takers(counts map[string]int) map[string]int {
	builds := p.member.roster.builds()
	maps.DeleteFunc(counts, func(id string, _ int) bool {
		refused, known := p.builds.refusedBy(builds[id])
		return id != p.member.id && (!known || len(refused) > 0)
	})
	return counts
}

// count returns how many regions each server that takes them has, and notes the servers' URLs.
func (p *placer) count() map[string]int {
	m, counts := p.member, map[string]int{}
	urls, others := []string{m.fleet.URL}, m.Servers()
	// Each server names those that follow it, so that the players of one that fails spread out.
	next, _ := slices.BinarySearchFunc(others, m.id, func(s MemberInfo, id string) int { return cmp.Compare(s.ID, id) })
	for _, s := range slices.Concat(others[next:], others[:next]) {
		if s.ID != m.id && !s.Draining {
			counts[s.ID] = 0
			if len(urls) < fallbackServers {
				urls = append(urls, s.URL)
			}
		}
	}
	p.servers.Store(&urls)
	if !m.Draining() {
		counts[m.id] = 0
	}
	for index := range p.borders().Len() {
		lease, _ := p.ledger.Lease(index)
		holder := cmp.Or(lease.Successor, lease.Server)
		if _, takes := counts[holder]; takes && (!lease.Released || lease.Successor != "") {
			counts[holder]++
		}
	}
	return counts
}

// fillVacancies reports whether there were any.
func (p *placer) fillVacancies(ctx context.Context, counts map[string]int) bool {
	for index := range p.borders().Len() {
		vacant, err := p.ledger.Vacant(ctx, index, p.member.config.Lease)
		if err != nil {
			return true
		} else if !vacant || p.heldRegion(index) != nil {
			delete(p.vacantSince, index)
			continue
		}
		if p.vacantSince[index].IsZero() {
			p.vacantSince[index] = time.Now()
		}
		last, _ := p.ledger.Lease(index)
		successor := last.Successor
		if _, listed := counts[successor]; !listed {
			if successor = emptiest(counts, last.Server); successor != "" {
				counts[successor]++
			}
		}
		_, takes := counts[p.member.id]
		if takes && (successor == p.member.id || time.Since(p.vacantSince[index]) > preferredClaimTime) {
			p.claim(ctx, index)
		}
	}
	return len(p.vacantSince) > 0
}

// emptiest returns the server with the fewest regions. It skips a region's last holder, unless that is the only server.
func emptiest(counts map[string]int, last string) (id string) {
	for _, other := range slices.Sorted(maps.Keys(counts)) {
		if id == "" || id == last || other != last && counts[other] < counts[id] {
			id = other
		}
	}
	return id
}

func (p *placer) claim(ctx context.Context, index int) {
	p.mu.Lock()
	failedAt := p.failedAt[index]
	p.mu.Unlock()
	if time.Since(failedAt) < faultWait {
		return
	}
	m := p.member
	ctx, cancel := context.WithTimeout(ctx, m.config.Lease)
	defer cancel()
	holder, err := p.ledger.Claim(ctx, index, p.builds.name(), m.config.Lease)
	if p.claimErr = err; err != nil {
		m.log.Debug("a region could not be claimed", "region", index, "error", err)
		return
	}
	p.hold(index, holder)
}

// giveUpSurplus moves the region with the fewest players. Moving it holds them up, so for one that has any, the server
// that would take it must first have lasted longer than a dead one stays listed.
func (p *placer) giveUpSurplus(counts map[string]int) {
	own, successor := counts[p.member.id], emptiest(p.takers(counts), p.member.id)
	if successor == "" || successor == p.member.id || own < counts[successor]+2 {
		p.balancedAt = time.Now()
		return
	}
	var least *heldRegion
	for _, h := range p.heldRegions() {
		if h.wanted.Err() != nil {
			return
		} else if least == nil || h.players.Load() < least.players.Load() {
			least = h
		}
	}
	if least != nil && (least.players.Load() == 0 || time.Since(p.balancedAt) > 2*p.member.config.Lease) {
		least.moveTo(successor)
		p.balancedAt = time.Now()
	}
}
