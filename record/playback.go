package record

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/files/recording"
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
	file    *recording.File
	cursor  *recording.Cursor
	theatre *theatre
	cast    *cast
	err     error

	position time.Duration
	seeking  bool
	// The position lies between these two frames.
	behind, ahead mark
}

// A mark pairs the tick at which a frame was recorded with the one at which the theatre showed it.
type mark struct{ recorded, shown int64 }

// Play returns a Playback at the start. The schema is the game's as it is today: types and fields are matched by name.
func (r *Recording) Play(schema *afterimage.Schema, viewer Viewer) (*Playback, error) {
	if viewer.Player != "" && !slices.Contains(r.file.Players, viewer.Player) {
		return nil, fmt.Errorf("record: the recording has no player %q", viewer.Player)
	}
	t, err := newTheatre(schema, r.file.SendRate)
	if err != nil {
		return nil, fmt.Errorf("record: %w", err)
	}
	t.peer.SetZones(viewer.Team)
	c := newCast(&r.file.Header, t, viewer.Player)
	if !c.matches {
		return nil, fmt.Errorf("record: the recording is of the game %.60q, and shares no type with this one", r.file.Game)
	}
	return &Playback{file: r.file, theatre: t, cast: c, seeking: true}, nil
}

// Client returns the client to take Views from and hear messages on. Call [Playback.Update] in place of its Update.
func (p *Playback) Client() *afterimage.Client { return p.theatre.client }

// Server returns a server whose Tables hold every recorded field, those for the server alone too, as of the first
// frame at or after the position. It is for reading.
func (p *Playback) Server() *afterimage.Server { return p.theatre.server }

// Unmatched lists the recorded types and fields that the schema has no place for, such as "Ship.Fuel".
func (p *Playback) Unmatched() []string { return slices.Clone(p.cast.unmatched) }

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
	if p.err == nil {
		if err := p.update(elapsed); err != nil {
			p.err = fmt.Errorf("record: %w", err)
		}
	}
	return p.err
}

func (p *Playback) update(elapsed time.Duration) error {
	if p.seeking {
		if err := p.jump(); err != nil {
			return err
		}
	}
	p.position += min(max(elapsed, 0), p.file.Time(p.file.Last)-p.position)
	tick := p.tick()
	for float64(p.ahead.recorded) < tick {
		if err := p.advance(); err != nil {
			return err
		}
	}
	return p.theatre.show(p.shownAt(tick))
}

// tick returns the position in recorded ticks. A Duration cannot hold most ticks exactly, so it snaps to one nearby.
func (p *Playback) tick() float64 {
	ticks := p.position.Seconds() * float64(p.file.TickRate)
	if whole := math.Round(ticks); math.Abs(ticks-whole) < 1e-4 {
		ticks = whole
	}
	return min(float64(p.file.First)+ticks, float64(p.file.Last))
}

func (p *Playback) shownAt(tick float64) float64 {
	switch {
	case tick == float64(p.ahead.recorded):
		return float64(p.ahead.shown)
	case p.isGap(p.behind.recorded):
		return float64(p.behind.shown)
	}
	share := (tick - float64(p.behind.recorded)) / float64(p.ahead.recorded-p.behind.recorded)
	return float64(p.behind.shown) + share*float64(p.ahead.shown-p.behind.shown)
}

func (p *Playback) isGap(after int64) bool {
	return slices.ContainsFunc(p.file.Gaps, func(g recording.Span) bool { return g.First == after })
}

func (p *Playback) jump() (err error) {
	if p.cursor, err = p.file.At(int64(p.tick())); err != nil {
		return err
	}
	if err := p.cast.replace(p.cursor.All()); err != nil {
		return err
	}
	if err := p.theatre.settle(); err != nil {
		return err
	}
	// What was sent for the old position must not be heard. Those of the first frame have no other chance.
	if p.theatre.dropMessages(); p.position == 0 {
		if err := p.cast.send(p.cursor.Messages); err != nil {
			return err
		}
	}
	err = p.theatre.frame()
	p.ahead = mark{p.cursor.Tick, p.theatre.tick}
	p.behind, p.seeking = p.ahead, false
	return err
}

func (p *Playback) advance() error {
	if err := p.cursor.Next(); err != nil {
		return err
	}
	if err := p.cast.apply(&p.cursor.Frame, p.isGap(p.ahead.recorded)); err != nil {
		return err
	}
	if err := p.cast.send(p.cursor.Messages); err != nil {
		return err
	}
	err := p.theatre.frame()
	p.behind, p.ahead = p.ahead, mark{p.cursor.Tick, p.theatre.tick}
	return err
}
