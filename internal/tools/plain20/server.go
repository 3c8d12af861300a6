package plain20

import (
	"fmt"

	"github.com/afterimage/afterimage/internal/tools/crowd"
)

const (
	radius   = crowd.ViewRadius
	cellSize = 20 // metres, as in the Colyseus harness
)

// point is all that the distance test reads, packed so that the scan stays in cache.
type point struct {
	x, z float32
	id   uint32
}

// Server packs each entity once a tick, for every client to share.
type Server struct {
	world   *crowd.Crowd
	tick    uint32
	records []record
	points  []point
	grid    *grid // nil if every client tests every entity
}

// NewServer returns the scheme plain20, or plain20-grid if useGrid is set. Both send the same records.
func NewServer(world *crowd.Crowd, useGrid bool) (*Server, error) {
	n := len(world.Walkers)
	if n > maxEntities {
		return nil, fmt.Errorf("plain20 has 16-bit ids, so it holds %d entities at most, not %d", maxEntities, n)
	}
	s := &Server{world: world, records: make([]record, n), points: make([]point, n)}
	if useGrid {
		s.grid = newGrid(world.Side, n)
	}
	return s, nil
}

// Capture takes the world's present state as that of the given tick. No encoder may be running.
func (s *Server) Capture(tick uint32) {
	s.tick = tick
	for id := range s.world.Walkers {
		w := &s.world.Walkers[id]
		s.records[id].set(id, w)
		s.points[id] = point{float32(w.X), float32(w.Z), uint32(id)}
	}
	if s.grid != nil {
		s.grid.rebuild(s.points)
	}
}

// Encoder builds datagrams. Each worker needs its own, and one serves any number of clients.
type Encoder struct {
	server *Server
	buffer [maxDatagram]byte
	used   int
}

// NewEncoder returns an encoder for the server's captured ticks.
func (s *Server) NewEncoder() *Encoder { return &Encoder{server: s} }

// Encode calls send with each of this tick's datagrams for the client that follows the given walker.
// A datagram is valid until send returns.
func (e *Encoder) Encode(follows int, send func(datagram []byte)) {
	s := e.server
	le.PutUint32(e.buffer[:], s.tick)
	e.used = headerSize
	eye := s.points[follows]
	if s.grid == nil {
		e.scan(s.points, eye, send)
	} else {
		left, right := s.grid.index(eye.x-radius), s.grid.index(eye.x+radius)
		for row, last := s.grid.index(eye.z-radius), s.grid.index(eye.z+radius); row <= last; row++ {
			e.scan(s.grid.run(row, left, right), eye, send)
		}
	}
	if e.used > headerSize {
		send(e.buffer[:e.used])
	}
}

func (e *Encoder) scan(points []point, eye point, send func([]byte)) {
	tick, records := e.server.tick, e.server.records
	for len(points) > 0 {
		at, squared := nextInView(points, eye)
		if at == len(points) {
			return
		}
		id := points[at].id
		points = points[at+1:]
		// Adding the id spreads the slower tiers evenly over the ticks.
		if (tick+id)&(period(squared)-1) != 0 {
			continue
		}
		if e.used+recordSize > maxDatagram {
			send(e.buffer[:e.used])
			e.used = headerSize
		}
		*(*record)(e.buffer[e.used:]) = records[id]
		e.used += recordSize
	}
}

// nextInView returns the index and squared distance of the first point in view, or len(points).
// The scheme spends its time here, and a loop with no calls in it keeps everything in registers.
func nextInView(points []point, eye point) (int, float32) {
	for i := range points {
		dx, dz := points[i].x-eye.x, points[i].z-eye.z
		if squared := dx*dx + dz*dz; squared <= radius*radius {
			return i, squared
		}
	}
	return len(points), 0
}

// period returns the number of ticks between updates at a squared distance.
func period(squared float32) uint32 {
	switch {
	case squared <= radius*radius/9.0:
		return 1
	case squared <= radius*radius*4/9.0:
		return 2
	}
	return 4
}
