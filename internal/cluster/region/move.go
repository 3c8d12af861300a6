package region

import (
	"math"
	"slices"
	"time"

	"github.com/afterimage/afterimage"
)

// A region that moves as planned has all its players cross at once, to its next holder. Clients connect to that server's
// Lobby ahead, agree as at a border, and keep their old sessions until the region runs there.

const (
	// joinTime is how long a move waits for a client that has been given a token.
	joinTime = 5 * time.Second
	// noticeTime lets other regions learn that this one takes no more, and their last handovers arrive.
	noticeTime = 250 * time.Millisecond
	// agreeTime is how long a move waits for clients. Those that have not agreed by then are interrupted.
	agreeTime = 3 * time.Second
	// mirrorTime is how long a restored region waits for its mirrors, without which its players would see them go.
	mirrorTime = time.Second
)

// move has ticks, each 0 until it is reached.
type move struct {
	announcedIn, askedIn int64
	hasSuccessor         bool
	// mirrorsDueIn is set until a restored region has its mirrors.
	mirrorsDueIn int64
}

// expected has the joins that have been let in, and have yet to connect.
type expected struct {
	// ages has each one's count of ticks.
	ages   []int64
	closed bool
}

// Expect reports whether the region takes a new player. If so, it will not move before that has had time to connect.
func (r *Region) Expect() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.expected.closed {
		r.expected.ages = append(r.expected.ages, 0)
	}
	return !r.expected.closed
}

// Accept is Server.Accept.
func (r *Region) Accept(conn afterimage.Conn, data any) {
	r.server.Accept(conn, data)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.expected.ages = r.expected.ages[min(len(r.expected.ages), 1):]
}

// ageExpected runs once a tick, and reports whether a join is still to come.
func (r *Region) ageExpected() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range r.expected.ages {
		r.expected.ages[i]++
	}
	r.expected.ages = slices.DeleteFunc(r.expected.ages, func(age int64) bool { return age > r.ticksIn(joinTime) })
	return len(r.expected.ages) > 0
}

// BeginMove takes no more joins. Go on with Tick until ReadyToMove.
func (r *Region) BeginMove(hasSuccessor bool) {
	r.announcedIn, r.hasSuccessor = r.tick()+1, hasSuccessor
	r.mu.Lock()
	defer r.mu.Unlock()
	r.expected.closed = true
}

// asksToMove runs once a tick, and reports whether clients are to get ready.
func (r *Region) asksToMove() bool {
	if joining := r.ageExpected() || r.server.Arriving(); r.announcedIn != 0 && r.askedIn == 0 && !joining {
		r.askedIn = r.tick()
	}
	return r.askedIn != 0 && r.hasSuccessor
}

// ReadyToMove reports whether there is nothing more to wait for.
func (r *Region) ReadyToMove() bool {
	switch {
	case r.announcedIn == 0 || r.tick()-r.announcedIn < r.ticksIn(noticeTime):
		return false
	case !r.hasSuccessor:
		return true
	}
	return r.askedIn != 0 && (r.tick()-r.askedIn > r.ticksIn(agreeTime) ||
		!slices.ContainsFunc(r.present, func(p *player) bool { return !p.isReady() }))
}

// Move returns the region's last Checkpoint, and lets its players go. Follow it with Linger.
func (r *Region) Move() (compress func() []byte, marks map[int]uint64, err error) {
	compress, marks, err = r.checkpoint(true)
	for _, p := range slices.Clone(r.present) {
		if p.isReady() {
			r.depart(p)
		}
	}
	r.config.Lobby.Close()
	return compress, marks, err
}

// Linger stands in for Tick after Move. It reports whether any client has yet to go to the next holder.
func (r *Region) Linger(now time.Time) bool {
	r.seatPlayers(true)
	for _, p := range r.present {
		p.status.Stalled, p.status.Crossing = true, 0
		p.sendStatus()
	}
	r.tendDeparted()
	r.server.Idle(now, false)
	return len(r.departed) > 0
}

// awaitsMirrors stands in for the first ticks of a restored region, and exchanges frames in them.
func (r *Region) awaitsMirrors() bool {
	if r.mirrorsDueIn == 0 {
		return false
	}
	r.readFrames(math.MaxInt64)
	missing := slices.ContainsFunc(r.links, func(l *link) bool { return l.receiver.Lost() && r.cluster.Running(l.region) })
	if r.adoptOrphans(); !missing || r.tick() >= r.mirrorsDueIn {
		r.mirrorsDueIn = 0
		return false
	}
	r.SkipTo(r.tick() + 1)
	r.scanBorders()
	r.sendMirrors()
	return true
}
