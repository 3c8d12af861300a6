package redial

import (
	"errors"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/link"
)

// A RoomDialer reaches the rooms of a world that has several servers.
type RoomDialer struct {
	// Dial joins a room at a server's URL or, if that is empty, at the one that the player gave.
	Dial  func(server, room string, hello []byte) Attempt
	Grace time.Duration
	Now   func() time.Time
}

// DialNth dials the n-th of some servers. The player's own URL, which may lead to any, comes last in each round.
func (r *RoomDialer) DialNth(servers []string, n int, room string, hello []byte) Attempt {
	urls := append(slices.Clip(servers), "")
	return r.Dial(urls[n%len(urls)], room, hello)
}

// A server that has hung answers nothing, so after this long a Search tries the next one as well.
const hungAfter, maxAttempts = 1500 * time.Millisecond, 3

// A Search dials server after server until one connects it to a room.
type Search struct {
	Room string
	// Refusal is the last error that was Permanent. Another server may still take the client.
	Refusal error

	dialer   *RoomDialer
	attempts []Attempt
	tries    int
	nextAt   time.Time
}

// Search starts with the first server, unless that is suspect.
func (r *RoomDialer) Search(room string, firstIsSuspect bool) *Search {
	s := &Search{Room: room, dialer: r}
	if firstIsSuspect {
		s.tries = 1
	}
	return s
}

// Poll does not block. It returns a connection once, with its server's welcome, and if called again, looks for another.
func (s *Search) Poll(servers []string, hello func() []byte) (link.Conn, []byte) {
	now := s.dialer.Now()
	if len(s.attempts) < maxAttempts && !now.Before(s.nextAt) {
		s.attempts = append(s.attempts, s.dialer.DialNth(servers, s.tries, s.Room, hello()))
		s.tries, s.nextAt = s.tries+1, now.Add(hungAfter)
	}
	for i, attempt := range s.attempts {
		conn, err := attempt.Result()
		if conn == nil && err == nil {
			continue
		}
		s.attempts, s.nextAt = slices.Delete(s.attempts, i, i+1), now.Add(retryAfter/2)
		if errors.As(err, new(Permanent)) {
			s.Refusal = err
		}
		if conn == nil {
			break
		}
		s.Cancel()
		return conn, attempt.Welcome()
	}
	return nil, nil
}

// Cancel ends every dial.
func (s *Search) Cancel() {
	for _, attempt := range s.attempts {
		attempt.Cancel()
	}
	s.attempts = nil
}
