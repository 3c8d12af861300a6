package netsim

import "time"

type queued struct {
	payload       []byte
	sent, arrival time.Duration
	order         uint64 // keeps datagrams that arrive together in the order sent
}

// arrivalHeap is a binary heap with the earliest arrival first. container/heap would allocate on each push.
type arrivalHeap []queued

func (h arrivalHeap) before(i, j int) bool {
	return h[i].arrival < h[j].arrival || h[i].arrival == h[j].arrival && h[i].order < h[j].order
}

func (h *arrivalHeap) push(f queued) {
	*h = append(*h, f)
	heap := *h
	for i := len(heap) - 1; i > 0 && heap.before(i, (i-1)/2); i = (i - 1) / 2 {
		heap[i], heap[(i-1)/2] = heap[(i-1)/2], heap[i]
	}
}

func (h *arrivalHeap) pop() queued {
	heap, last := *h, len(*h)-1
	first := heap[0]
	heap[0] = heap[last]
	*h = heap[:last]
	for parent, child := 0, 1; child < last; parent, child = child, 2*child+1 {
		if child+1 < last && heap.before(child+1, child) {
			child++
		}
		if !heap.before(child, parent) {
			break
		}
		heap[parent], heap[child] = heap[child], heap[parent]
	}
	return first
}
