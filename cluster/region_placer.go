package cluster

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/cluster/ledger"
	"github.com/afterimage/afterimage/internal/transport/wait"
)

const (
	placeInterval = 100 * time.Millisecond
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
	balancedAt time.Time
}

// place runs a placer until ctx ends.
func (w *World) place(ctx context.Context) {
	p := &placer{World: w, vacantSince: map[int]time.Time{}, balancedAt: time.Now()}
	for ; ctx.Err() == nil; wait.Sleep(ctx, placeInterval) {
		counts := p.count()
		if !p.fillVacancies(ctx, counts) {
			p.giveUpSurplus(counts)
		}
	}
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
	for index := range p.spec.Borders.Len() {
		lease, _ := p.leases.Lease(index)
		if _, takes := counts[lease.Server]; takes && !lease.Released {
			counts[lease.Server]++
		}
	}
	return counts
}

// fillVacancies reports whether there were any.
func (p *placer) fillVacancies(ctx context.Context, counts map[string]int) bool {
	for index := range p.spec.Borders.Len() {
		if p.heldRegion(index) != nil || !p.leases.Vacant(ctx, index) {
			delete(p.vacantSince, index)
			continue
		}
		if p.vacantSince[index].IsZero() {
			p.vacantSince[index] = time.Now()
		}
		last, _ := p.leases.Lease(index)
		successor := emptiest(counts, last.Server)
		_, takes := counts[p.member.id]
		if successor != "" {
			counts[successor]++
		}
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
	if at, failed := p.failedAt.Load(index); failed && time.Since(at.(time.Time)) < faultWait {
		return
	}
	m := p.member
	ctx, cancel := context.WithTimeout(ctx, m.config.Lease)
	defer cancel()
	holder, err := p.leases.Claim(ctx, index, ledger.Lease{Server: m.id, Build: p.build, Length: m.config.Lease})
	if err != nil {
		m.log.Debug("a region could not be claimed", "region", index, "error", err)
		return
	}
	p.hold(index, holder)
}

// giveUpSurplus releases the region with the fewest players. Moving it interrupts them, so for one that has any, the
// server that would take it must first have lasted longer than a dead one stays listed.
func (p *placer) giveUpSurplus(counts map[string]int) {
	own, takes := counts[p.member.id]
	successor := emptiest(counts, p.member.id)
	if successor == "" || successor == p.member.id || takes && own < counts[successor]+2 {
		p.balancedAt = time.Now()
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	var least *heldRegion
	for _, h := range p.held {
		if h.wanted.Err() != nil {
			return
		} else if least == nil || h.players.Load() < least.players.Load() {
			least = h
		}
	}
	if least != nil && (!takes || least.players.Load() == 0 || time.Since(p.balancedAt) > 2*p.member.config.Lease) {
		least.release()
		p.balancedAt = time.Now()
	}
}
