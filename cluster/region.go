package cluster

import (
	"iter"
	"slices"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/cluster/ledger"
	"github.com/afterimage/afterimage/internal/cluster/partition"
	"github.com/afterimage/afterimage/internal/cluster/region"
)

// A Region is one box of a [World], for as long as this server holds it. Use it only where its server may be used.
type Region struct {
	server  *afterimage.Server
	inner   *region.Region
	borders *partition.Map
	index   int
	holder  *ledger.Holder
	fresh   bool
	closers []func()
}

// Server returns the region's own server. Its tables hold what the region keeps, and mirrors of what is near. Its
// Joined and Left are the players that enter and leave the whole game here.
func (r *Region) Server() *afterimage.Server { return r.server }

// Index returns the region's number. See [Borders].
func (r *Region) Index() int { return r.index }

// Epoch is higher each time that any server takes a region. Store it with what the region writes to a database, and
// have that refuse a lower one, so that a server which was paused cannot undo its successor's work. It is about the
// milliseconds since 1970, so it needs 64 bits, and does not go back if NATS loses data.
func (r *Region) Epoch() int64 { return r.holder.Epoch() }

// Fresh reports whether the region has never been stored. Any other is filled from its checkpoint once it is open.
func (r *Region) Fresh() bool { return r.fresh }

// OnClose has f run on the region's goroutine when this server stops holding it, for whatever reason. Use it to close
// a recording, or to take the region's server out of a metrics collector. The last one given runs first.
func (r *Region) OnClose(f func()) { r.closers = append(r.closers, f) }

func (r *Region) close() {
	for _, f := range slices.Backward(r.closers) {
		f()
	}
}

// Bounds returns two corners of the region. Those of the outer regions are infinite.
func (r *Region) Bounds() (low, high geom.Vec3) {
	box := r.borders.Box(r.index)
	return vectorOf(box.Min), vectorOf(box.Max)
}

// Contains reports whether a point is in the region.
func (r *Region) Contains(point geom.Vec3) bool { return r.borders.Find(pointOf(point)) == r.index }

// Arrived yields the players that have come from another region, or from a checkpoint, since the last step.
func (r *Region) Arrived() iter.Seq[*afterimage.Peer] {
	return slices.Values(r.inner.Crossings.Arrived)
}

// Departed yields the players that have gone to another region since the last step.
func (r *Region) Departed() iter.Seq[*afterimage.Peer] {
	return slices.Values(r.inner.Crossings.Departed)
}

// Entered is Arrived for entities. Their pointers, interfaces, functions and channels are nil, for the game to rebuild.
func (r *Region) Entered() iter.Seq[afterimage.Entity] {
	return slices.Values(r.inner.Crossings.Entered)
}

// Exited is Departed for entities.
func (r *Region) Exited() iter.Seq[afterimage.Entity] { return slices.Values(r.inner.Crossings.Exited) }
