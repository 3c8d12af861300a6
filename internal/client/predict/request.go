package predict

import (
	"maps"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/client/interpolate"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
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
	p.request(wire.StartPredicting, 0, start)
	p.request(wire.StopPredicting, 0, stop)
}

func (p *Predictor) request(kind int, tick int64, entities []wire.NetID) {
	for batch := range slices.Chunk(entities, wire.MaxControlItems) {
		p.Simulation.Request(&wire.Message{Type: kind, Frame: tick, Refs: batch})
	}
}
