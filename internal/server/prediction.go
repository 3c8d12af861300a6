package server

import (
	"math"

	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// receiptHorizon bounds the ticks for which one request keeps receipts coming.
const receiptHorizon = 128

// readControl takes what a client's prediction asks for, or reports.
func (p *Peer) readControl(data []byte) error {
	m, err := wire.ParseMessage(data)
	if err != nil || len(m.Refs) > wire.MaxControlItems {
		return wire.ErrDamaged
	}
	s := p.server
	switch m.Type {
	case wire.StartPredicting, wire.StopPredicting:
		for _, id := range m.Refs {
			if e := s.world.Find(p.sender.EntityOf(id)); e != nil {
				p.sender.SetPredicted(e, m.Type == wire.StartPredicting)
			}
		}
	case wire.AskOrder:
		body := wire.Scanner{Rest: m.Body}
		if kind := body.Index(len(s.tables)); body.Err() == nil {
			p.sender.AskOrder(kind)
		}
		return body.Err()
	case wire.AskReceipt:
		return p.askReceipts(&m)
	case wire.Mispredicted:
		if p.misprediction, p.corrections, err = wire.ParseMisprediction(m.Body); err != nil {
			return err
		}
		s.config.Logger.Debug("afterimage: a client reports a wrong prediction", "peer", p.sender.ID, "misprediction", p.misprediction)
	default:
		return wire.ErrDamaged
	}
	return nil
}

func (p *Peer) askReceipts(m *wire.Message) error {
	var parts []int
	body := wire.Scanner{Rest: m.Body}
	for len(body.Rest) > 0 && len(parts) < wire.MaxControlItems {
		parts = append(parts, body.Index(math.MaxInt32))
	}
	if len(body.Rest) > 0 || body.Err() != nil {
		return wire.ErrDamaged
	}
	s := p.server
	tick := min(m.Frame, s.step.Tick+receiptHorizon)
	p.edits.Forget(s.step.Tick, p.oldestView())
	for _, id := range m.Refs {
		p.sender.AskReceipt(id, tick)
		if e := s.world.FindPast(p.sender.EntityOf(id)); e != nil {
			p.edits.Note(e, parts, tick)
		}
	}
	return nil
}

// requestPredicted precedes the capture.
func (s *Server) requestPredicted() {
	if s.predictsOthers {
		for _, p := range s.pipeline.nearby {
			p.sender.RequestPredicted(s.world)
		}
	}
}
