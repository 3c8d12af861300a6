package tickinput

// A Log holds one item for each of a run of ticks.
type Log[T any] struct {
	First int64
	Items []T
}

// Last returns the newest tick, which is First-1 if the Log is empty.
func (t *Log[T]) Last() int64 { return t.First + int64(len(t.Items)) - 1 }

// At returns the item of a tick, or the zero value and false.
func (t *Log[T]) At(tick int64) (item T, ok bool) {
	if tick < t.First || tick > t.Last() {
		return item, false
	}
	return t.Items[tick-t.First], true
}

// Push adds the next tick's item.
func (t *Log[T]) Push(item T) { t.Items = append(t.Items, item) }

// DropBefore forgets older ticks. It never moves Last.
func (t *Log[T]) DropBefore(tick int64) {
	n := min(max(tick-t.First, 0), int64(len(t.Items)))
	clear(t.Items[:n])
	t.First, t.Items = t.First+n, t.Items[n:]
}
