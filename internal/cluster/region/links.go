package region

import (
	"maps"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/cluster/mirror"
	"github.com/afterimage/afterimage/internal/cluster/partition"
	"github.com/afterimage/afterimage/internal/server"
)

const (
	// maxWaitingFrames bounds the frames from one region. The oldest make way, which costs a fresh start.
	maxWaitingFrames = 32
	// A region whose last frame is older than this many ticks is not waited for.
	promptTicks = 2
	// maxForwardedAge stops a message that keeps missing its entity.
	maxForwardedAge = 2 * time.Second
)

// mirrors has a region's links to the others that it has exchanged anything with.
type mirrors struct {
	links        []*link
	byRegion     map[int]*link
	expiring     []uint64 // entity IDs
	orphans      map[orphan]*mirror.Entity
	frameArrived chan struct{}
}

type link struct {
	region   int
	sender   *mirror.Sender
	receiver *mirror.Receiver
	// These are ticks. receivedIn is the other region's own.
	sentIn, restartedIn, receivedIn int64
	restartWanted                   bool
}

func (r *Region) link(region int) *link {
	if r.byRegion[region] == nil {
		l := &link{region: region, sender: mirror.NewSender(r.types), receiver: mirror.NewReceiver(r.types)}
		r.byRegion[region], r.links = l, append(r.links, l)
	}
	return r.byRegion[region]
}

// restartLinks restarts the links that were asked to, and reports whether any needs the dormant entities too.
func (r *Region) restartLinks() (fresh bool) {
	for _, l := range r.links {
		// Requests keep coming until the fresh start has arrived.
		if l.restartWanted && r.tick()-l.restartedIn > r.ticksIn(time.Second/4) {
			l.sender.Restart()
			l.restartedIn = r.tick()
		}
		l.restartWanted, fresh = false, fresh || l.sender.Fresh()
	}
	return fresh
}

// forward queues a message from the game for the keeper of its entity, or for the regions that can see that.
func (r *Region) forward(message server.Forwarded) {
	enqueue := func(to int) {
		sender := r.link(to).sender
		sender.Forwarded = append(sender.Forwarded, message)
	}
	switch e := r.world.Find(message.Entity); {
	case e == nil || !e.Kind.Placed || r.tick()-message.Tick > r.ticksIn(maxForwardedAge):
	case !message.ToKeeper:
		at, reach := r.locate(e)
		for _, other := range r.othersNear(partition.Box{Min: at, Max: at}, reach) {
			enqueue(other)
		}
	case r.infoOf(e).keeper != r.config.Index:
		enqueue(r.infoOf(e).keeper)
	}
}

// sendMirrors gives an idle link a frame a second, so that the loss of its last changes is noticed.
func (r *Region) sendMirrors() {
	for _, l := range r.links {
		if !l.sender.Idle() || l.sender.Fresh() || l.receiver.Lost() || r.tick()-l.sentIn >= r.ticksIn(time.Second) {
			r.cluster.SendMirrorFrame(l.region, l.sender.Frame(mirror.Header{
				From: r.config.Index, Epoch: r.config.Epoch, Tick: r.tick(), WantsRestart: l.receiver.Lost(),
			}))
			l.sentIn = r.tick()
		}
	}
}

// ReceiveMirrorFrame takes a frame that another region has given to SendMirrorFrame.
func (r *Region) ReceiveMirrorFrame(data []byte) {
	frame, err := mirror.Parse(data, r.config.Map.Len())
	if err != nil || frame.From == r.config.Index {
		r.config.Log.Error("a mirror frame is damaged")
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	waiting := r.frames[frame.From]
	r.frames[frame.From] = append(waiting[max(len(waiting)+1-maxWaitingFrames, 0):], frame)
	select {
	case r.frameArrived <- struct{}{}:
	default:
	}
}

// receiveMirrors waits a little for the neighbours' frames of this tick, so that viewers see no hitch in a crossing.
func (r *Region) receiveMirrors() {
	r.readFrames()
	if r.config.Patience > 0 && r.expectsFrame() {
		timeout := time.After(r.config.Patience)
		for waiting := true; waiting && r.expectsFrame(); r.readFrames() {
			select {
			case <-r.frameArrived:
			case <-timeout:
				waiting = false
			}
		}
	}
	r.adoptOrphans()
	r.expireMirrors()
}

func (r *Region) expectsFrame() bool {
	return slices.ContainsFunc(r.links, func(l *link) bool {
		return l.receiver.Len() > 0 && l.receivedIn < r.tick() && l.receivedIn >= r.tick()-promptTicks
	})
}

func (r *Region) readFrames() {
	for _, frame := range r.dueFrames() {
		l := r.link(frame.From)
		if l.receiver.Outdates(frame) {
			continue
		}
		l.receivedIn, l.restartWanted = frame.Tick, l.restartWanted || frame.WantsRestart
		if err := l.receiver.Read(frame, frameListener{r, frame.From}); err != nil {
			r.config.Log.Error("a mirror frame is damaged", "from", frame.From)
		}
		r.world.NoteFieldChanges() // or the next frame could hide one
		for _, message := range frame.Forwarded {
			r.server.Deliver(message)
		}
	}
}

// dueFrames takes the frames to read in this tick. It leaves those of a region that is a little ahead.
func (r *Region) dueFrames() (due []*mirror.Frame) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, from := range slices.Sorted(maps.Keys(r.frames)) {
		waiting := r.frames[from]
		for len(waiting) > 0 && (waiting[0].Tick <= r.tick() || len(waiting) > promptTicks) {
			due, waiting = append(due, waiting[0]), waiting[1:]
		}
		r.frames[from] = waiting
		if len(waiting) == 0 {
			delete(r.frames, from)
		}
	}
	return due
}
