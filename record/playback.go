package record

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/files/recording"
	"github.com/afterimage/afterimage/internal/unwrap"
)

// A Viewer says whose hidden fields and messages a Playback shows. Every Viewer sees all entities. The zero Viewer is
// a spectator, who gets what a stranger would.
type Viewer struct {
	// Player is one of [Recording.Players]. The client owns what that player owned, and gets their own messages.
	Player string
	// Team is a zone given to [afterimage.Server.SetTeam], whose fields the client gets.
	Team string
}

// A Playback draws a recording into a client. Use it from one goroutine.
type Playback struct {
	file     *recording.File
	cursor   *recording.Cursor
	replayer *replayer

	position time.Duration
	seeking  bool
	// The position lies between these two frames.
	behind, ahead tickPair
}

// A tickPair has the tick at which a frame was recorded, and the one at which the loopback sent it.
type tickPair struct{ recorded, sent int64 }

// Play returns a Playback at the start. The schema is the game's as it is today: types and fields are matched by name.
func (r *Recording) Play(schema *afterimage.Schema, viewer Viewer) (*Playback, error) {
	if viewer.Player != "" && !slices.Contains(r.file.Players, viewer.Player) {
		return nil, fmt.Errorf("record: the recording has no player %q", viewer.Player)
	}
	schema, gone, err := widen(schema, &r.file.Header)
	if err != nil {
		return nil, fmt.Errorf("record: %w", err)
	}
	l, err := newLoopback(schema, r.file.SendRate)
	if err != nil {
		return nil, fmt.Errorf("record: %w", err)
	}
	l.peer.SetZones(viewer.Team)
	replayer := newReplayer(&r.file.Header, l, viewer.Player)
	if len(gone) > maxGoneValues {
		gone = append(gone[:maxGoneValues], moreUnmatched)
	}
	for _, path := range gone {
		replayer.addUnmatched(path)
	}
	if cmp.Or(slices.Concat(replayer.entityTypes, replayer.messageTypes)...) == nil {
		return nil, fmt.Errorf("record: the recording is of the game %.60q, and shares no type with this one", r.file.Game)
	}
	return &Playback{file: r.file, replayer: replayer, seeking: true}, nil
}

// Client returns the client to take Views from and hear messages on. Call [Playback.Update] in place of its Update.
func (p *Playback) Client() *afterimage.Client { return p.replayer.client }

// Server returns a server whose Tables hold every recorded field, those for the server alone too, as of the first
// frame at or after the position. It is for reading.
func (p *Playback) Server() *afterimage.Server { return p.replayer.server }

// Unmatched lists the recorded types, fields and enum values that the schema has no place for, such as "Ship.Fuel".
// Playing adds each field in which a value had to be clamped or cut. An entry "..." says that there are more.
func (p *Playback) Unmatched() []string { return slices.Clone(p.replayer.unmatched) }

// Position returns how far into the recording the Playback is.
func (p *Playback) Position() time.Duration { return p.position }

// Done reports whether the end is on screen.
func (p *Playback) Done() bool { return !p.seeking && p.position == p.file.Time(p.file.Last) }

// Seek moves to a time, forwards or backwards, which the next Update shows. The Views report the difference as spawns,
// changes and despawns. The messages in between are not heard.
func (p *Playback) Seek(to time.Duration) {
	p.position, p.seeking = min(max(to, 0), p.file.Time(p.file.Last)), true
}

// Update plays on for a time, or to the end, and moves every View there. Call it once a frame: with the frame's
// length, a multiple of that for another speed, or 0 to pause. After an error the Playback is of no more use.
func (p *Playback) Update(elapsed time.Duration) error {
	r := p.replayer
	if r.err == nil && p.seeking {
		p.seek()
	}
	if r.err == nil {
		p.position += min(max(elapsed, 0), p.file.Time(p.file.Last)-p.position)
	}
	for r.err == nil && float64(p.ahead.recorded) < p.tick() {
		p.advance()
	}
	if r.err == nil {
		r.err = unwrap.Client(r.client).DrawAt(p.sentAt(p.tick()))
	}
	if r.err != nil {
		return fmt.Errorf("record: %w", r.err)
	}
	return nil
}

// tick returns the position in recorded ticks. A Duration cannot hold most ticks exactly, so it snaps to one nearby.
func (p *Playback) tick() float64 {
	ticks := p.position.Seconds() * float64(p.file.TickRate)
	if whole := math.Round(ticks); math.Abs(ticks-whole) < 1e-4 {
		ticks = whole
	}
	return min(float64(p.file.First)+ticks, float64(p.file.Last))
}

// sentAt turns a recorded tick into one of the loopback's.
func (p *Playback) sentAt(tick float64) float64 {
	switch {
	case tick == float64(p.ahead.recorded):
		return float64(p.ahead.sent)
	case p.isGap(p.behind.recorded):
		return float64(p.behind.sent)
	}
	share := (tick - float64(p.behind.recorded)) / float64(p.ahead.recorded-p.behind.recorded)
	return float64(p.behind.sent) + share*float64(p.ahead.sent-p.behind.sent)
}

func (p *Playback) isGap(after int64) bool {
	return slices.ContainsFunc(p.file.Gaps, func(g recording.Span) bool { return g.First == after })
}

func (p *Playback) seek() {
	r := p.replayer
	if p.cursor, r.err = p.file.At(int64(p.tick())); r.err != nil {
		return
	}
	r.replace(p.cursor.All())
	r.settle()
	// What was sent for the old position must not be heard. The first frame's messages have no other chance.
	unwrap.Client(r.client).DropMessages()
	if p.position == 0 {
		r.sendMessages(p.cursor.Messages)
	}
	r.sendWhole()
	p.ahead = tickPair{p.cursor.Tick, r.tick}
	p.behind, p.seeking = p.ahead, r.err != nil
}

func (p *Playback) advance() {
	r := p.replayer
	if r.err = p.cursor.Next(); r.err != nil {
		return
	}
	r.apply(&p.cursor.Frame, p.isGap(p.ahead.recorded))
	r.sendMessages(p.cursor.Messages)
	r.sendWhole()
	p.behind, p.ahead = p.ahead, tickPair{p.cursor.Tick, r.tick}
}
