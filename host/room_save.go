package host

import (
	"errors"
	"net/http"

	"github.com/afterimage/afterimage/internal/rooms"
)

var errRoomNotLoaded = errors.New("the room's saved world cannot be opened")

// openSaver returns the room's refusal, or nil. The cause names a path, so only the log has it.
func (r *room) openSaver() (err error) {
	if r.saver, err = openSaver(r.game.Server, r.game.SaveFile, &r.rooms.config); err == nil {
		return nil
	}
	r.rooms.config.Logger.Error("a room was not opened", "room", r.name, "error", err)
	r.end(errRoomNotLoaded)
	r.game.Server.Close(errRoomNotLoaded.Error(), nil)
	return rooms.Refusef(http.StatusInternalServerError, "%v", errRoomNotLoaded)
}

// closeSaver keeps the room's name taken until its world is written, or the process stops.
func (r *room) closeSaver() {
	if err := r.saver.close(r.rooms.admitting); err != nil {
		r.rooms.mu.Lock()
		defer r.rooms.mu.Unlock()
		r.rooms.unsaved = errors.Join(r.rooms.unsaved, err)
	}
}

func (rs *Rooms) saveError() error {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	err := rs.unsaved
	for _, r := range rs.byName {
		select {
		case <-r.opened:
			if r.saver != nil {
				err = errors.Join(err, errors.New("host: a room was left behind before it had saved "+r.saver.path))
			}
		default:
		}
	}
	return err
}
