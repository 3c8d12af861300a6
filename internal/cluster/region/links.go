package region

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/afterimage/afterimage/internal/cluster/mirror"
)

const (
	// maxWaitingFrames bounds the frames for each link. The oldest make way, which costs a fresh start.
	maxWaitingFrames = 32
	// A region whose last frame is older than this many ticks is not waited for.
	promptTicks = 2
)

// mirrors has a region's links to the others that it has exchanged anything with.
type mirrors struct {
	links        []*link
	byRegion     map[int]*link
	expiring     []uint64 // entity IDs
	orphans      map[orphan]*mirror.Entity
	frameArrived chan struct{}
	// doomed are the mirrors that were destroyed while a message about them waited for the next frame.
	doomed    []uint64
	linkCount atomic.Int64
}

type link struct {
	region   int
	sender   *mirror.Sender
	receiver *mirror.Receiver
	// These are ticks. receivedIn is the other region's own.
	sentIn, restartedIn, receivedIn int64
	restartWanted, owesAck          bool
	// build is the other region's, as last heard.
	build int64
}

func (r *Region) link(region int) *link {
	if r.byRegion[region] == nil {
		l := &link{region: region, sender: mirror.NewSender(r.types), receiver: mirror.NewReceiver(r.types, r.config.Build)}
		r.linkCount.Add(1)
		r.byRegion[region], r.links = l, append(r.links, l)
	}
	return r.byRegion[region]
}

// restartLinks restarts the links that were asked to, and reports whether any needs the dormant entities too.
func (r *Region) restartLinks() (fresh bool) {
	for _, l := range r.links {
		// Requests keep coming until the fresh start has arrived.
		if l.restartWanted && r.tick()-l.restartedIn > r.ticksIn(time.Second/4) {
			l.sender.Restart(l.build != r.config.Build)
			r.router.Resend(l.region)
			l.restartedIn = r.tick()
		}
		l.restartWanted, fresh = false, fresh || l.sender.Fresh()
	}
	return fresh
}

// sendMirrors gives an idle link a frame a second, so that the loss of its last changes is noticed.
func (r *Region) sendMirrors() {
	for _, l := range r.links {
		if lost := r.router.Expire(l.region, r.tick()-r.ticksIn(messageTime), r.tick()-r.ticksIn(backlogTime)); lost > 0 {
			r.server.WarnOnce("messages are dropped, since their region has taken none for too long", "region", l.region)
		}
		asks := l.receiver.Lost() && (l.receivedIn > 0 || r.mirrorsDueIn != 0)
		busy := !l.sender.Idle() || l.sender.Fresh() || asks || l.owesAck || r.router.Waiting(l.region)
		if busy || r.tick()-l.sentIn >= r.ticksIn(time.Second) {
			read := l.receiver.Last()
			r.cluster.SendMirrorFrame(l.region, l.sender.Frame(mirror.Header{
				From: r.config.Index, Epoch: r.config.Epoch, Build: r.config.Build, Tick: r.tick(),
				AckedEpoch: read.Epoch, AckedSeq: read.Seq, WantsRestart: asks, CrashedBy: r.crashedBy,
			}, r.router.Unsent(l.region, l.sender.Seq())))
			l.sentIn, l.owesAck = r.tick(), false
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
	r.frames = append(r.frames[max(len(r.frames)+1-maxWaitingFrames*int(1+r.linkCount.Load()), 0):], frame)
	select {
	case r.frameArrived <- struct{}{}:
	default:
	}
}

// receiveMirrors waits a little for the neighbours' frames of this tick, so that viewers see no hitch in a crossing.
func (r *Region) receiveMirrors() {
	r.destroyDoomed()
	r.readFrames(r.tick())
	if r.config.Patience > 0 && r.expectsFrame() {
		timeout := time.After(r.config.Patience)
		for waiting := true; waiting && r.expectsFrame(); r.readFrames(r.tick()) {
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

func (r *Region) readFrames(upTo int64) {
	for _, frame := range r.dueFrames(upTo) {
		l := r.link(frame.From)
		if l.receiver.Outdates(frame) {
			continue
		}
		l.receivedIn, l.build, l.restartWanted = frame.Tick, frame.Build, l.restartWanted || frame.WantsRestart
		if r.crashedBy = max(r.crashedBy, frame.CrashedBy); frame.AckedEpoch == r.config.Epoch {
			r.router.Acknowledge(l.region, frame.AckedSeq)
		}
		if err := l.receiver.Read(frame, frameListener{r, frame.From}); err != nil {
			r.config.Log.Error("a mirror frame is damaged", "from", frame.From)
		}
		if !l.receiver.Lost() {
			r.noteFields(frame.From, frame.Tick) // or the next frame could hide a change
			r.takeMessages(frame.Forwarded)
			l.owesAck = l.owesAck || len(frame.Forwarded) > 0
		}
	}
}

// dueFrames takes the frames up to a tick, and leaves those of a region that is a little ahead. It keeps the order in
// which they came, since an entity's last frame from one region precedes its first from the next.
func (r *Region) dueFrames(upTo int64) (due []*mirror.Frame) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, frame := range slices.Backward(r.frames) {
		if frame.Tick <= upTo || frame.Tick-promptTicks > upTo {
			due, r.frames = r.frames[:i+1], slices.Clone(r.frames[i+1:])
			break
		}
	}
	return due
}
