package region

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/cluster/forward"
	"github.com/afterimage/afterimage/internal/cluster/partition"
	"github.com/afterimage/afterimage/internal/files/persist"
	"github.com/afterimage/afterimage/internal/server"
	"github.com/afterimage/afterimage/internal/server/checkpoint"
	"github.com/afterimage/afterimage/internal/server/world"
)

const (
	// messageTime is how long a message waits for its region, for its subject or for an earlier one. It outlasts an
	// election in NATS.
	messageTime = 30 * time.Second
	// backlogTime is how long a message waits for its region, however many others do.
	backlogTime = 5 * time.Second
	// trailTime is how long a region remembers where an entity, a mirror or a player went.
	trailTime = time.Minute
)

// routing has the messages that are under way.
type routing struct {
	router    *forward.Router
	sequencer *forward.Sequencer
	// outgoing are stamped, and wait for the end of the step. following wait for the next tick.
	outgoing, following []*forward.Message
	wentTo              map[uint64]departure
	// fieldsNoted has the last tick of each region whose changes of reliable fields this one has had.
	fieldsNoted map[int]uint64
	// crashedBy is the last tick in which any region is known to have been restored after a failure, which may have lost
	// any message until then.
	crashedBy int64
}

// A departure is stored by its fields' names.
type departure struct {
	Region int
	// Age counts only the time in which the region has played, since what follows the trail stands still with it.
	Age time.Duration
}

// routingState is the part of routing that a handover or a checkpoint holds, by its fields' names.
type routingState struct {
	Unacknowledged map[int][]forward.Message
	Order          forward.Order
	// The rest is only in a checkpoint. Sources are the regions that this one had mirrors from.
	Taken, FieldsNoted map[int]uint64
	Following          []forward.Message
	WentTo             map[uint64]departure
	Sources            []int
	CrashedBy          int64
}

func (r *Region) startRouting() {
	r.routing = routing{
		router: forward.NewRouter(r.config.Index, r.config.Epoch), sequencer: forward.NewSequencer(),
		wentTo: map[uint64]departure{}, fieldsNoted: map[int]uint64{},
	}
}

// neighbours is a Region as its server sees it.
type neighbours struct{ *Region }

func (r neighbours) Forward(m *forward.Message) {
	if _, known := r.regionOf(m.Subject); m.To == server.ToKeeper && !known {
		return // unstamped, or the next would wait for it
	}
	if m.Stamp = r.router.Stamp(r.tick()); m.FollowsSubject() {
		r.sequencer.Begin(m)
	}
	r.outgoing = append(r.outgoing, m)
}

func (r neighbours) IsFollowed(player uint64) bool { return r.sequencer.Awaits(player) }

// regionOf returns the region that has an entity or a player, as far as this one knows.
func (r *Region) regionOf(subject uint64) (region int, known bool) {
	switch e := r.world.Find(subject); {
	case world.IsSingle(subject):
		return server.SinglesKeeper, slices.ContainsFunc(r.world.Kinds, func(k *world.Kind) bool { return k.SingleID == subject })
	case e != nil && e.Mirrored:
		return r.infoOf(e).keeper, true
	case e != nil || r.byID[subject] != nil:
		return r.config.Index, true
	}
	went, known := r.wentTo[subject]
	return went.Region, known
}

// routeMessages follows the step, so that it goes by where entities are when state is next sent.
func (r *Region) routeMessages() {
	for _, m := range r.outgoing {
		switch e := r.world.Find(m.Subject); {
		case m.FollowsSubject():
			if to, known := r.regionOf(m.Subject); known && to != r.config.Index {
				r.push(m, to)
			} else if known || m.To == server.ToPlayer || m.Age > 0 {
				r.following = append(r.following, m)
			}
		case m.To == server.ToWorld:
			r.push(m, r.allOthers()...)
		case e != nil:
			a := &e.Access
			m.Zones, m.Guarded = a.Zones, a.Private || len(e.Kind.Rules) > 0 || r.world.ParentOf(e) != nil
			m.Regions = slices.Clone(r.regionsThatSee(e))
			r.push(m, m.Regions...)
		}
	}
	clear(r.outgoing)
	r.outgoing = r.outgoing[:0]
}

func (r *Region) regionsThatSee(e *world.Entity) []int {
	switch {
	case world.IsSingle(e.ID):
		return r.allOthers()
	case !e.Kind.Placed:
		return nil
	}
	at, reach := r.locate(e)
	return r.othersNear(partition.Box{Min: at, Max: at}, reach)
}

func (r *Region) push(m *forward.Message, regions ...int) {
	for _, to := range regions {
		r.server.Export(m)
		r.router.Push(r.link(to).region, m, r.tick())
	}
}

// takeMessages takes those of a frame or a handover.
func (r *Region) takeMessages(messages []forward.Message) {
	for i := range messages {
		switch m := &messages[i]; {
		case !r.router.Take(m):
		case m.To == server.ToPlayer && r.byID[m.Subject] != nil:
			r.sequencer.Arrive(m, r.deliverInOrder) // at once, or the next to its viewers or the world would overtake it
		case m.FollowsSubject():
			r.following = append(r.following, m)
		default:
			r.server.Deliver(m)
		}
	}
}

// deliverFollowing comes just before a tick. It passes on the messages whose subject is not here, or not yet.
func (r *Region) deliverFollowing() {
	for _, m := range r.following {
		if at, known := r.regionOf(m.Subject); known && at == r.config.Index {
			r.server.SpawnSingle(m.Subject)
			r.sequencer.Arrive(m, r.deliverInOrder)
		} else if m.Age++; m.Age < r.ticksIn(messageTime) {
			again := *m // an outbox may still hold the original
			again.Stamp = r.router.Stamp(r.tick())
			r.outgoing = append(r.outgoing, &again)
		}
	}
	clear(r.following)
	r.following = r.following[:0]
	r.sequencer.GiveUp(max(r.tick()-r.ticksIn(messageTime), r.crashedBy), r.deliverInOrder)
	if r.tick()%r.ticksIn(time.Second) == 0 {
		r.ageTrails(time.Second)
	}
}

func (r *Region) ageTrails(by time.Duration) {
	for subject, d := range r.wentTo {
		d.Age += by
		if r.wentTo[subject] = d; d.Age > trailTime {
			delete(r.wentTo, subject)
		}
	}
}

// noteKeeper is for a mirror that is about to go.
func (r *Region) noteKeeper(e *world.Entity) { r.wentTo[e.ID] = departure{Region: r.infoOf(e).keeper} }

func (r *Region) deliverInOrder(m *forward.Message) {
	if at, known := r.regionOf(m.Subject); known && at == r.config.Index { // it may have ended while the message waited
		r.server.Deliver(m)
	}
}

func (r *Region) noteOwnFields(tick int64) { r.noteFields(r.config.Index, tick) }

func (r *Region) noteFields(region int, tick int64) {
	r.server.NoteFieldChanges(region, tick)
	r.fieldsNoted[region] = uint64(tick)
}

// cursor is that of a player who has had all that the region has. It shares memory with the region.
func (r *Region) cursor() server.Cursor {
	return server.Cursor{Region: r.config.Index, Messages: r.router.Taken(), Fields: r.fieldsNoted}
}

// routingFor returns what goes along with some entities and players, which it notes as gone.
func (r *Region) routingFor(to int, subjects []uint64) routingState {
	for _, subject := range subjects {
		r.wentTo[subject] = departure{Region: to}
	}
	return routingState{Unacknowledged: r.router.Relay(to), Order: r.exported(r.sequencer.HandOver(to, subjects))}
}

// wholeRouting shares memory with the region.
func (r *Region) wholeRouting() routingState {
	r.routeMessages()
	state := routingState{
		Unacknowledged: r.router.Unacknowledged(), Order: r.exported(r.sequencer.All()),
		Taken: r.router.Taken(), FieldsNoted: r.fieldsNoted, WentTo: r.wentTo, CrashedBy: r.crashedBy,
	}
	for _, m := range r.following {
		r.server.Export(m)
		state.Following = append(state.Following, *m)
	}
	for _, l := range r.links {
		if l.receiver.Len() > 0 {
			state.Sources = append(state.Sources, l.region)
		}
	}
	return state
}

func (r *Region) exported(order forward.Order) forward.Order {
	for _, in := range order.Inboxes {
		for i := range in.Waiting {
			r.server.Export(&in.Waiting[i])
		}
	}
	return order
}

// takeRouting adds what a bundle holds. That of the first release holds none.
func (r *Region) takeRouting(bundle *checkpoint.Bundle) error {
	var state routingState
	if len(bundle.Routing) > 0 {
		if err := persist.Unmarshal(bundle.Routing, &state); err != nil {
			return fmt.Errorf("its messages cannot be read: %w", err)
		}
	}
	for region, number := range state.Taken {
		r.router.Take(&forward.Message{Stamp: server.Stamp{Region: region, Number: number}})
	}
	for _, to := range slices.Sorted(maps.Keys(state.Unacknowledged)) {
		if messages := state.Unacknowledged[to]; to == r.config.Index {
			r.takeMessages(messages)
		} else {
			for i := range messages {
				r.push(&messages[i], to)
			}
		}
	}
	for i := range state.Following {
		r.following = append(r.following, &state.Following[i])
	}
	for _, source := range state.Sources {
		r.link(source)
	}
	r.sequencer.TakeOver(state.Order)
	r.crashedBy = max(r.crashedBy, state.CrashedBy)
	maps.Copy(r.fieldsNoted, state.FieldsNoted)
	maps.Copy(r.wentTo, state.WentTo)
	for _, subject := range subjectsOf(bundle) {
		delete(r.wentTo, subject)
	}
	return nil
}

func subjectsOf(bundle *checkpoint.Bundle) (subjects []uint64) {
	for _, item := range bundle.Items {
		subjects = append(subjects, item.ID)
	}
	for i := range bundle.Players {
		subjects = append(subjects, bundle.Players[i].ID)
	}
	return subjects
}
