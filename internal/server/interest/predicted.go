package interest

import (
	"maps"
	"slices"

	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/server/world"
)

// SetPredicted notes that the client has started or stopped predicting an entity of others.
func (o *Observer) SetPredicted(e *world.Entity, predicted bool) {
	switch {
	case predicted == o.predicted[e.ID] || e.Kind.Type.Prediction != schema.PredictedByAll:
		return
	case !predicted:
		delete(o.predicted, e.ID)
	case o.predicted == nil:
		o.predicted = map[uint64]bool{e.ID: true}
	default:
		o.predicted[e.ID] = true
	}
	o.changed = true
}

// ForgetPredicted is for an entity that has left the view.
func (o *Observer) ForgetPredicted(id uint64) {
	if len(o.predicted) > 0 {
		delete(o.predicted, id)
	}
}

// Predicted returns the IDs that SetPredicted holds, in order.
func (o *Observer) Predicted() []uint64 { return slices.Sorted(maps.Keys(o.predicted)) }

// RequestPredicted precedes each capture, so that it includes the states that the observer will need.
func (o *Observer) RequestPredicted(w *world.World) {
	for id := range o.predicted {
		if e := w.Find(id); e == nil {
			delete(o.predicted, id)
		} else if v := o.ViewerOf(e); v >= schema.PredictingStranger {
			w.Predict(e, v)
		}
	}
}
