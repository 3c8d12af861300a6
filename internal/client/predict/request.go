package predict

import (
	"maps"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/client/interpolate"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
)

// releaseDelay keeps an entity at the edge of a Filter from being sent whole again and again.
const releaseDelay = time.Second

// updateRequests asks the server for the exact state of what a Filter accepts, and gives that up for the rest.
func (p *Predictor) updateRequests(t *TypeSet) {
	if t.Type.Prediction != schema.PredictedByAll || t.Filter == nil && len(t.requested) == 0 {
		return
	}
	if t.requested == nil {
		t.requested = map[*interpolate.RenderedEntity]int64{}
	}
	var start, stop []wire.NetID
	for _, list := range [...][]*interpolate.RenderedEntity{t.View.All, t.View.Hidden} {
		for _, e := range list {
			accepted, requested := t.requested[e]
			switch {
			case e.Born == 0 || e.Left != 0:
			case t.Filter != nil && t.Filter(e.ID, e.Value):
				// For a delegated entity, a change of viewer would be a correction.
				if !requested && !e.Samples[len(e.Samples)-1].Delegated {
					start, requested = append(start, p.interpolator.NetIDOf(e.ID)), true
				}
				if requested {
					t.requested[e] = p.confirmed
				}
			case requested && p.confirmed-accepted > int64(p.cadence.Frames(releaseDelay)) && !e.Controlled():
				stop = append(stop, p.interpolator.NetIDOf(e.ID))
				delete(t.requested, e)
			}
		}
	}
	maps.DeleteFunc(t.requested, func(e *interpolate.RenderedEntity, _ int64) bool { return e.Left != 0 })
	p.request(wire.StartPredicting, 0, start, nil)
	p.request(wire.StopPredicting, 0, stop, nil)
}

// receiptTimeout is when a receipt is asked for again.
const receiptTimeout = time.Second

func (p *Predictor) askForReceipts() {
	if len(p.logs) == 0 {
		return
	}
	var again []wire.NetID
	fresh := map[string][]wire.NetID{} // by body
	for _, log := range p.logs {
		if len(log.pending) == 0 || log.Entity.Left != 0 {
			continue
		}
		switch id := p.interpolator.NetIDOf(log.Entity.ID); {
		case log.pending[len(log.pending)-1].tick > log.asked || float64(p.tick-log.asked) > p.cadence.Ticks(receiptTimeout):
			for _, body := range log.unasked() {
				fresh[body] = append(fresh[body], id)
			}
			log.asked = p.tick
		case log.answered >= log.asked && len(log.receipts) == 0: // it came before a late press had run
			again, log.answered = append(again, id), 0
		}
	}
	for _, body := range slices.Sorted(maps.Keys(fresh)) {
		p.request(wire.AskReceipt, p.tick, fresh[body], []byte(body))
	}
	p.request(wire.AskReceipt, 0, again, nil)
}

// unasked returns the bodies of one or more requests. They tell lag compensation what has been edited since the last.
func (log *editLog) unasked() (bodies []string) {
	var sum edit
	for _, e := range log.pending {
		if e.tick > log.asked {
			sum = sum.then(e)
		}
	}
	if sum.destroyed {
		return []string{string(wire.AppendNumbers(nil, wire.EditDestroys))}
	}
	shown := slices.DeleteFunc(sum.values, func(v bind.PartValue) bool { return v.Number == 0 })
	var body []byte
	for i, v := range shown {
		if i > 0 && i%wire.MaxControlItems == 0 {
			bodies, body = append(bodies, string(body)), body[:0]
		}
		body = wire.AppendNumbers(body, int64(v.Number))
	}
	return append(bodies, string(body))
}

func (p *Predictor) request(kind int, tick int64, entities []wire.NetID, body []byte) {
	for batch := range slices.Chunk(entities, wire.MaxControlItems) {
		p.Simulation.Request(&wire.Message{Type: kind, Frame: tick, Refs: batch, Body: body})
	}
}
