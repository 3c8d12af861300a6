package host

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/afterimage/afterimage/internal/files/atomicfile"
	"github.com/afterimage/afterimage/internal/sealed"
	"github.com/afterimage/afterimage/internal/server"
	"github.com/afterimage/afterimage/internal/server/checkpoint"
)

const (
	defaultSaveInterval = 30 * time.Second
	// A failed save is tried again after saveRetry. The last one, once the process is stopping, is tried lastSaveTries times.
	saveRetry     = time.Second
	lastSaveTries = 3
)

// A saver keeps a server's world in a file. It follows the ticks through a tap, so it also works in a game's own loop.
// A nil saver does nothing.
type saver struct {
	server   *server.Server
	path     string
	interval time.Duration
	log      *slog.Logger

	mu       sync.Mutex
	lock     io.Closer // nil once the saver has ended
	ticked   bool
	due      time.Time
	serial   uint64        // the world's, at the last save
	wait     time.Duration // before the next retry
	prepared chan struct{} // nil unless a save is due
	writing  chan error    // nil unless a save is under way
	last     io.WriterTo   // the closed server's world, until it is written
	err      error         // why that has failed
}

// openSaver loads the file if there is one. It then saves, which proves that it can and reserves IDs for this run.
func openSaver(game Server, path string, config *Config) (*saver, error) {
	if path == "" {
		return nil, nil
	}
	core, ok := sealed.CoreOf(game).(*server.Server)
	if !ok {
		return nil, fmt.Errorf("SaveFile is set, but a %T has no world to save", game)
	}
	s := &saver{server: core, path: path, interval: cmp.Or(config.SaveInterval, defaultSaveInterval), log: config.Logger.With("file", path)}
	if err := s.load(); err != nil {
		s.end()
		return nil, fmt.Errorf("cannot load %s: %w", path, err)
	}
	if err := atomicfile.Replace(s.path, s.take()); err != nil {
		s.end()
		return nil, fmt.Errorf("cannot save %s: %w", path, err)
	}
	core.AddTap(&server.Tap{At: s.at})
	return s, nil
}

func (s *saver) load() (err error) {
	// This also refuses when there is no file yet, so that the mistake shows in the first run.
	if err := checkpoint.CheckNew(s.server); err != nil {
		return err
	}
	if s.path, err = resolve(s.path); err != nil {
		return err
	}
	if s.lock, err = atomicfile.Lock(s.path); err != nil {
		return err
	}
	data, err := os.ReadFile(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		s.log.Info("there is no saved world, so a new one begins")
		return nil
	} else if err != nil {
		return err
	}
	dropped, err := checkpoint.Load(s.server, bytes.NewReader(data))
	if err != nil || len(dropped) == 0 {
		return err
	}
	// A field may have been renamed by mistake, and the next save would end its values.
	backup := fmt.Sprintf("%s.%d.bak", s.path, s.server.Step().Tick)
	s.log.Warn("keeping a copy of the save, since fields were dropped", "copy", backup)
	return atomicfile.Replace(backup, bytes.NewReader(data))
}

// resolve follows a symbolic link, which a rename would replace, and outlasts a change of the working directory.
func resolve(path string) (_ string, err error) {
	if _, missing := os.Lstat(path); missing == nil {
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return "", err
		}
	}
	return filepath.Abs(path)
}

func (s *saver) take() io.WriterTo {
	s.due, s.serial = time.Now().Add(s.interval), s.server.Source().World.Serial()
	return checkpoint.Take(s.server)
}

func (s *saver) at(moment server.Moment) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch s.ticked = true; {
	case s.lock == nil || s.last != nil:
	case moment == server.TickBegan: // not at a tick's end, which also follows a panic
		s.saveIfDue()
	case moment == server.Stepped && s.server.Closed(): // the players' entities are about to be destroyed
		s.saveLast()
	}
}

func (s *saver) saveIfDue() {
	if len(s.writing) > 0 {
		s.finishWriting()
	}
	shortOfIDs := s.server.Source().World.Serial()-s.serial > checkpoint.ReservedIDs/2
	if s.writing != nil || time.Now().Before(s.due) && !shortOfIDs {
		return
	}
	if !s.memoryReady() {
		return
	}
	save, done := s.take(), make(chan error, 1)
	s.writing = done
	go func() { done <- s.write(save) }()
}

// memoryReady has a save's memory allocated beside the ticks, and is true once when that is done.
func (s *saver) memoryReady() bool {
	if s.prepared == nil {
		prepare, done := checkpoint.Prepare(s.server), make(chan struct{})
		s.prepared = done
		go func() { prepare(); close(done) }()
	}
	select {
	case <-s.prepared:
		s.prepared = nil
		return true
	default:
		return false
	}
}

// finishWriting waits for any save under way. Retries come ever more slowly, since each holds up a tick.
func (s *saver) finishWriting() {
	if s.writing == nil {
		return
	}
	if err := <-s.writing; err != nil {
		s.wait = min(max(2*s.wait, saveRetry), s.interval)
		s.due = time.Now().Add(s.wait)
	} else if s.wait != 0 {
		s.wait = 0
		s.log.Info("the world is being saved again")
	}
	s.writing = nil
}

func (s *saver) write(save io.WriterTo) error {
	if err := atomicfile.Replace(s.path, save); err != nil {
		s.log.Error("the world could not be saved; the file still has a whole save", "error", err)
		return fmt.Errorf("host: cannot save %s: %w", s.path, err)
	}
	return nil
}

func (s *saver) saveLast() {
	s.finishWriting()
	if s.server.Panicked() {
		s.log.Error("the world is not saved, since a panic left a tick half done; the file keeps the last save")
		s.end()
		return
	}
	s.last = s.take()
	s.err = s.write(s.last)
	if _, unencodable := s.last.WriteTo(io.Discard); s.err == nil || unencodable != nil { // no retry would mend that
		s.end()
	}
}

// close ends the saver, and returns the last save's error. That save is tried again for as long as running lasts, since
// nothing else holds the world.
func (s *saver) close(running context.Context) error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.finishWriting()
	for tries, wait := 1, saveRetry; s.last != nil && s.err != nil && (tries < lastSaveTries || running.Err() == nil); tries++ {
		select {
		case <-time.After(wait):
			wait = min(2*wait, max(s.interval, saveRetry))
		case <-running.Done():
			time.Sleep(saveRetry / 4)
		}
		s.err = s.write(s.last)
	}
	s.end()
	return s.err
}

// awaitsLastTick reports whether the server has run and is still open.
func (s *saver) awaitsLastTick() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ticked && s.lock != nil && s.last == nil
}

func (s *saver) end() {
	if s.lock != nil {
		_ = s.lock.Close() // nothing was written to it
	}
	s.lock, s.last = nil, nil
}
