package nettest

import (
	"cmp"
	"container/heap"
	"time"
)

// A frameTimer says when one client next updates.
type frameTimer struct {
	due    time.Time
	number int // in the order of joining, which breaks ties
	queue  *frameQueue
	place  int // in the queue's heap, or -1 once stopped
}

// A frameQueue keeps the clients' timers in order, so that finding the next does not go over them all.
type frameQueue struct {
	timers timerHeap
	added  int
}

func (q *frameQueue) add(due time.Time) *frameTimer {
	t := &frameTimer{due: due, number: q.added, queue: q}
	q.added++
	heap.Push(&q.timers, t)
	return t
}

// next returns the first timer that is due before a time, and when. If there is none, it returns nil and that time.
func (q *frameQueue) next(before time.Time) (*frameTimer, time.Time) {
	if len(q.timers) == 0 || !q.timers[0].due.Before(before) {
		return nil, before
	}
	return q.timers[0], q.timers[0].due
}

func (t *frameTimer) delay(d time.Duration) {
	if t.due = t.due.Add(d); t.place >= 0 {
		heap.Fix(&t.queue.timers, t.place)
	}
}

func (t *frameTimer) stop() {
	if t.place >= 0 {
		heap.Remove(&t.queue.timers, t.place)
	}
}

type timerHeap []*frameTimer

func (h timerHeap) Len() int { return len(h) }

func (h timerHeap) Less(i, j int) bool {
	return cmp.Or(h[i].due.Compare(h[j].due), h[i].number-h[j].number) < 0
}

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].place, h[j].place = i, j
}

func (h *timerHeap) Push(timer any) {
	t := timer.(*frameTimer)
	t.place, *h = len(*h), append(*h, t)
}

func (h *timerHeap) Pop() any {
	t := (*h)[len(*h)-1]
	t.place, *h = -1, (*h)[:len(*h)-1]
	return t
}
