package server

import (
	"maps"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/server/snapshot"
	"github.com/afterimage/afterimage/internal/server/world"
)

// A player who crosses is in neither region for a moment, and the two have not had the same messages by then. So a
// region keeps its recent messages and changes of reliable fields, and a player brings a Cursor that says which it has had.

const (
	// recentTime covers a handover that waits for NATS to elect a leader, or a client that is slow to follow its player.
	recentTime     = 15 * time.Second
	maxRecentBytes = 16 << 20
	// resyncTime is how long after a player's first frame its reliable fields are all sent again, in case any was missed.
	resyncTime = 500 * time.Millisecond
)

// A Cursor says how far a player has come in what each region has sent.
type Cursor struct {
	// Region is the one that the player was in.
	Region int
	// Messages has the Number of each region's last message, and Fields its last tick.
	Messages, Fields map[int]uint64
	// InView is sorted.
	InView []uint64
}

// merge raises a Cursor to another.
func (c *Cursor) merge(other *Cursor) {
	c.Messages, c.Fields = maps.Clone(c.Messages), maps.Clone(c.Fields)
	for region, number := range other.Messages {
		c.Messages[region] = max(c.Messages[region], number)
	}
	for region, tick := range other.Fields {
		c.Fields[region] = max(c.Fields[region], tick)
	}
}

func (c *Cursor) saw(entity uint64) bool {
	_, found := slices.BinarySearch(c.InView, entity)
	return found
}

type recent struct {
	messages []recentMessage
	fields   []recentChange
	bytes    int
}

type recentMessage struct {
	*Forwarded
	encoded *message.Outgoing
	tick    int64
}

type recentChange struct {
	world.FieldChange
	id   uint64 // the Entity's record may be another's by now
	tick int64
}

const recentOverhead = 256

func (r *recent) addMessage(f *Forwarded, m *message.Outgoing, tick int64) {
	r.messages, r.bytes = append(r.messages, recentMessage{f, m, tick}), r.bytes+m.Size()+recentOverhead
}

func (r *recent) forget(before int64) {
	for len(r.messages) > 0 && (r.messages[0].tick < before || r.bytes > maxRecentBytes) {
		r.bytes -= r.messages[0].encoded.Size() + recentOverhead
		r.messages[0], r.messages = recentMessage{}, r.messages[1:]
	}
	for len(r.fields) > 0 && (r.fields[0].tick < before || len(r.fields) > maxRecentBytes/recentOverhead) {
		r.fields[0], r.fields = recentChange{}, r.fields[1:]
	}
}

// NoteFieldChanges puts the changes of reliable fields since the last call down to a tick of some region.
func (r Region) NoteFieldChanges(region int, tick int64) {
	w, noted := r.world, len(r.world.FieldChanges)
	w.NoteFieldChanges()
	for i := range w.FieldChanges[noted:] {
		change := &w.FieldChanges[noted+i]
		change.Region, change.Tick = region, uint64(tick)
		r.recent.fields = append(r.recent.fields, recentChange{*change, change.Entity.ID, r.step.Tick})
	}
	r.recent.forget(r.step.Tick - int64(r.source.Cadence.Ticks(recentTime)))
}

// isLiveFor reports whether a peer is to get a message that other regions have too, as that is sent here.
func (p *Peer) isLiveFor(f *Forwarded, m *message.Outgoing) bool {
	return !p.catchingUp && m.Order > p.caughtUpTo && (!p.moved || m.Order <= p.movedAfter) &&
		f.Stamp.Number > p.cursor.Messages[f.Stamp.Region]
}

// catchUp comes just before a player's first frame here, on any worker.
func (p *Peer) catchUp() {
	s, c := p.server, &p.cursor
	missed := &snapshot.Missed{Had: c.Fields, Saw: c.saw, ResyncIn: s.source.Frame + int64(s.source.Cadence.Frames(resyncTime))}
	for _, m := range s.recent.messages {
		// One that the last region never had is about something that was far away, unless the player had come by then.
		concerns := m.To == ToWorld || m.encoded.Order > p.caughtUpTo || m.Stamp.Region == c.Region || slices.Contains(m.Regions, c.Region)
		switch {
		case !concerns || m.Stamp.Number <= c.Messages[m.Stamp.Region] || slices.Contains(m.Except, p.id):
		case m.To == ToViewers && (s.Exists(m.Subject) || !p.stillSaw(m.Forwarded)):
			missed.Messages = append(missed.Messages, snapshot.MissedMessage{Outgoing: m.encoded, IfSeen: m.Subject})
		case !m.InZone || slices.Contains(p.sender.Zones(), m.Zone):
			missed.Messages = append(missed.Messages, snapshot.MissedMessage{Outgoing: m.encoded})
		}
	}
	for _, change := range s.recent.fields {
		if change.Tick > c.Fields[change.Region] && c.saw(change.id) {
			change.Entity = s.world.Find(change.id)
			missed.Fields = append(missed.Fields, change.FieldChange)
		}
	}
	p.sender.CatchUp(missed)
	p.catchingUp, p.caughtUpTo = false, s.messagesSent
}

// stillSaw reports whether a player would have seen the subject of a message, which has gone since.
func (p *Peer) stillSaw(f *Forwarded) bool {
	inZone := func(zone string) bool { return slices.Contains(p.sender.Zones(), zone) }
	return p.cursor.saw(f.Subject) && !f.Guarded && (len(f.Zones) == 0 || slices.ContainsFunc(f.Zones, inZone))
}

// Cursor returns how far a peer has come, given how far its region has. Only one that leaves needs its view.
func (p *Peer) Cursor(region Cursor, withView bool) Cursor {
	if p.catchingUp {
		return p.cursor
	}
	if p.migrated && withView {
		region.merge(&p.cursor)
	}
	for _, visible := range p.sender.Visible {
		if withView && visible.Entity != nil {
			region.InView = append(region.InView, visible.Entity.ID)
		}
	}
	slices.Sort(region.InView)
	return region
}
