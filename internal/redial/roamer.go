package redial

import "time"

// A Roamer reaches the rooms of a world that has several servers.
type Roamer struct {
	// Dial joins a room at a server's URL or, if that is empty, at the one that the player gave.
	Dial  func(server, room string, hello []byte) Attempt
	Grace time.Duration
	Now   func() time.Time
}

// Reach dials the n-th of some servers. The player's own URL, which may lead to any, comes last in each round.
func (r *Roamer) Reach(servers []string, n int, room string, hello []byte) Attempt {
	if n %= len(servers) + 1; n < len(servers) {
		return r.Dial(servers[n], room, hello)
	}
	return r.Dial("", room, hello)
}

// A Search dials server after server until one connects it to a room.
type Search struct {
	Room string

	roamer  *Roamer
	attempt Attempt
	tries   int
	triedAt time.Time
}

// Search starts with the first server, unless that is suspect.
func (r *Roamer) Search(room string, firstIsSuspect bool) *Search {
	s := &Search{Room: room, roamer: r}
	if firstIsSuspect {
		s.tries = 1
	}
	return s
}

// Poll does not block. It returns a connection once, and if called again, looks for another.
func (s *Search) Poll(servers []string, hello func() []byte) Carrier {
	now := s.roamer.Now()
	if s.attempt == nil && now.Sub(s.triedAt) >= retryAfter/2 {
		s.attempt = s.roamer.Reach(servers, s.tries, s.Room, hello())
		s.tries++
	}
	if s.attempt == nil {
		return nil
	}
	carrier, err := s.attempt.Result()
	if carrier != nil || err != nil {
		s.attempt, s.triedAt = nil, now
	}
	return carrier
}

// Cancel ends any dial.
func (s *Search) Cancel() {
	if s.attempt != nil {
		s.attempt.Cancel()
		s.attempt = nil
	}
}
