package region

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/afterimage/afterimage/internal/cluster/mirror"
	"github.com/afterimage/afterimage/internal/cluster/partition"
	"github.com/afterimage/afterimage/internal/server"
	"github.com/afterimage/afterimage/internal/server/world"
)

const (
	// maxWaitingFrames bounds those from one region. The oldest make way, which costs a fresh start.
	maxWaitingFrames = 32
	// A region whose last frame is older than this many ticks is not waited for.
	promptTicks = 2
	// maxParcelAge stops a message that keeps missing its entity.
	maxParcelAge = 2 * time.Second
)

// mirrors are a region's links to the others that it has had anything to do with.
type mirrors struct {
	*Region
	links  []*link
	byEnd  map[int]*link
	fading []uint64
	// orphans are twins whose parent is not here.
	orphans map[orphan]*mirror.Twin

	heard   chan struct{}
	timer   *time.Timer
	inboxMu sync.Mutex
	inbox   map[int][]*mirror.Frame
}

type link struct {
	region   int
	sender   *mirror.Sender
	receiver *mirror.Receiver
	// These are ticks. heardIn is the other region's own.
	sentIn, restartedIn, heardIn int64
	restartWanted                bool
}

func (m *mirrors) start(r *Region) {
	m.Region, m.byEnd, m.orphans = r, map[int]*link{}, map[orphan]*mirror.Twin{}
	m.heard, m.inbox = make(chan struct{}, 1), map[int][]*mirror.Frame{}
	// Neighbours must hear that this region has started afresh, even if it has nothing for them.
	for other := range r.config.Map.Near(r.box, r.config.ViewRadius+r.config.Margin) {
		if other != r.config.Index {
			m.link(other)
		}
	}
}

func (m *mirrors) link(region int) *link {
	if m.byEnd[region] == nil {
		l := &link{region: region, sender: mirror.NewSender(m.types), receiver: mirror.NewReceiver(m.types)}
		m.byEnd[region], m.links = l, append(m.links, l)
	}
	return m.byEnd[region]
}

func (m *mirrors) ticksIn(d time.Duration) int64 {
	return int64(m.inner.Source().Cadence.Ticks(d)) + 1
}

// restarting restarts the links that were asked to, and reports whether any needs the dormant entities too.
func (m *mirrors) restarting() (fresh bool) {
	for _, l := range m.links {
		// Requests keep coming until the fresh start has arrived.
		if l.restartWanted && m.tick-l.restartedIn > m.ticksIn(time.Second/4) {
			l.sender.Restart()
			l.restartedIn = m.tick
		}
		l.restartWanted, fresh = false, fresh || l.sender.Fresh()
	}
	return fresh
}

func (m *mirrors) offer(e *world.Entity, at partition.Point, reach float64) {
	for other := range m.config.Map.Near(partition.Box{Min: at, Max: at}, reach) {
		if other != m.config.Index {
			m.link(other).sender.Offer(e, m.passport(e).epoch, m.tick)
		}
	}
}

// forward takes a message from the game.
func (r *Region) forward(parcel server.Forwarded) {
	e, m := r.world.Find(parcel.Entity), &r.mirrors
	post := func(to int) {
		if to != r.config.Index {
			sender := m.link(to).sender
			sender.Parcels = append(sender.Parcels, parcel)
		}
	}
	switch {
	case e == nil || !e.Kind.Placed || r.tick-parcel.Tick > m.ticksIn(maxParcelAge):
	case parcel.ToKeeper:
		post(r.passport(e).keeper)
	default:
		at, reach := r.locate(e)
		for other := range r.config.Map.Near(partition.Box{Min: at, Max: at}, reach) {
			post(other)
		}
	}
}

// send gives an idle link a frame a second, so that the loss of its last news is noticed.
func (m *mirrors) send() {
	for _, l := range m.links {
		if !l.sender.Idle() || l.sender.Fresh() || l.receiver.Lost() || m.tick-l.sentIn >= m.ticksIn(time.Second) {
			m.realm.Mirror(l.region, l.sender.Frame(mirror.Header{
				From: m.config.Index, Epoch: m.config.Epoch, Tick: m.tick, WantsRestart: l.receiver.Lost(),
			}))
			l.sentIn = m.tick
		}
	}
}

// Hear takes a frame that another region has given to Mirror.
func (r *Region) Hear(data []byte) {
	m := &r.mirrors
	frame, err := mirror.Parse(data, r.config.Map.Len())
	if err != nil || frame.From == r.config.Index {
		r.config.Log.Error("a mirror frame is damaged")
		return
	}
	m.inboxMu.Lock()
	defer m.inboxMu.Unlock()
	waiting := m.inbox[frame.From]
	m.inbox[frame.From] = append(waiting[max(len(waiting)+1-maxWaitingFrames, 0):], frame)
	select {
	case m.heard <- struct{}{}:
	default:
	}
}

// receive waits a little for the neighbours' frames of this very tick, so that a crossing shows no hitch to onlookers.
func (m *mirrors) receive() {
	if m.readFrames(); m.config.Patience > 0 && m.expectsFrame() {
		if m.timer == nil {
			m.timer = time.NewTimer(0)
		}
		m.timer.Reset(m.config.Patience)
		for patient := true; patient && m.expectsFrame(); m.readFrames() {
			select {
			case <-m.heard:
			case <-m.timer.C:
				patient = false
			}
		}
	}
	m.adoptOrphans()
	m.fade()
}

func (m *mirrors) expectsFrame() bool {
	return slices.ContainsFunc(m.links, func(l *link) bool {
		return l.receiver.Len() > 0 && l.heardIn < m.tick && l.heardIn >= m.tick-promptTicks
	})
}

func (m *mirrors) readFrames() {
	for _, frame := range m.dueFrames() {
		l := m.link(frame.From)
		if l.receiver.Outdates(frame) {
			continue
		}
		l.heardIn, l.restartWanted = frame.Tick, l.restartWanted || frame.WantsRestart
		if err := l.receiver.Read(frame, hearer{m, frame.From}); err != nil {
			m.config.Log.Error("a mirror frame is damaged", "from", frame.From)
		}
		m.world.NoteFieldChanges() // or the next frame could hide one
		for _, parcel := range frame.Parcels {
			m.inner.Deliver(parcel)
		}
	}
}

// dueFrames leaves those of a region that is a little ahead.
func (m *mirrors) dueFrames() (due []*mirror.Frame) {
	m.inboxMu.Lock()
	defer m.inboxMu.Unlock()
	for _, from := range slices.Sorted(maps.Keys(m.inbox)) {
		waiting := m.inbox[from]
		for len(waiting) > 0 && (waiting[0].Tick <= m.tick || len(waiting) > promptTicks) {
			due, waiting = append(due, waiting[0]), waiting[1:]
		}
		if m.inbox[from] = waiting; len(waiting) == 0 {
			delete(m.inbox, from)
		}
	}
	return due
}
