package link

import "sync"

// A Pool holds the records of packets that its Senders can spare. How many one Sender needs keeps reaching new heights
// on a lossy link, but the sum over many soon stops growing. Senders on several goroutines may share it.
type Pool[M any] struct {
	mu    sync.Mutex
	spare *Packet[M] // a list
}

// keptSpare is how many records a Sender keeps for itself, so that it seldom comes to the Pool.
const keptSpare = 2

func (s *Sender[M]) take() *Packet[M] {
	list := &s.spare
	if s.spare == nil && s.Pool != nil {
		s.Pool.mu.Lock()
		defer s.Pool.mu.Unlock()
		list = &s.Pool.spare
	} else if s.spare != nil {
		s.spares--
	}
	p := *list
	if p == nil {
		return new(Packet[M])
	}
	*list = p.nextSpare
	return p
}

func (s *Sender[M]) recycle(p *Packet[M]) {
	if s.spares < keptSpare || s.Pool == nil {
		p.nextSpare, s.spare, s.spares = s.spare, p, s.spares+1
		return
	}
	s.Pool.mu.Lock()
	defer s.Pool.mu.Unlock()
	p.nextSpare, s.Pool.spare = s.Pool.spare, p
}
