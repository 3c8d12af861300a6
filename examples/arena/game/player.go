package game

import (
	"errors"
	"io"
	"time"

	"github.com/afterimage/afterimage"
)

const killCamLength = 2 * time.Second

// ClientConfig is what a Player's client needs.
var ClientConfig = afterimage.ClientConfig{PlaybackWindow: killCamLength}

// A Player is a client's side of the game. In each frame, call Steer, update the client, call Watch, and draw Screen.
type Player struct {
	Client  *afterimage.Client
	killCam *afterimage.Client
}

// NewPlayer has a client predict the jeep that it drives, its soldier and its rockets.
func NewPlayer(client *afterimage.Client) *Player {
	commands := Commands.Outbox(client)
	afterimage.Predict(Jeeps.View(client), commands, drive)
	afterimage.Predict(Soldiers.View(client), commands,
		func(step *afterimage.Step, e afterimage.Entity, s *Soldier, in Command) { act(step, e, s, in) })
	afterimage.Predict(Rockets.View(client), commands,
		func(step *afterimage.Step, e afterimage.Entity, r *Rocket, _ Command) { fly(step, e, r) })
	return &Player{Client: client}
}

// Soldier returns the player's own soldier, or nil while it has none.
func (p *Player) Soldier() (afterimage.Entity, *Soldier) {
	for e, s := range Soldiers.View(p.Client).Owned() {
		return e, s
	}
	return 0, nil
}

// Steer gives the player's input.
func (p *Player) Steer(in Command) { Commands.Outbox(p.Client).Set(in) }

// Say sends a line of chat.
func (p *Player) Say(text string) error { return Chat.Tell(p.Client, Line{Text: text}) }

// Watch starts the kill-cam when the player dies, and plays it to its end.
func (p *Player) Watch(now time.Time) (err error) {
	for kill := range Kills.Heard(p.Client) {
		for own := range Scores.View(p.Client).Owned() {
			if kill.Victim == own {
				p.killCam, err = p.Client.Playback(killCamLength)
			}
		}
	}
	if p.killCam == nil {
		return err
	}
	if err = p.killCam.Update(now); errors.Is(err, io.EOF) {
		p.killCam, err = nil, nil
	}
	return err
}

// Screen returns the client whose views are to be drawn: the kill-cam's while that plays, and otherwise the live one.
func (p *Player) Screen() *afterimage.Client {
	if p.killCam != nil {
		return p.killCam
	}
	return p.Client
}
