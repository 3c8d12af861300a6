package udp

import (
	"net"
	"net/netip"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
)

// sendBatchSize is small because the system call cannot be preempted, and a larger one would save next to nothing.
const sendBatchSize = 32

// batchSender has a queue for each core, so that a server's workers send side by side.
type batchSender struct {
	socket syscall.RawConn
	queues []queue
}

type queue struct {
	mu      sync.Mutex
	waiting atomic.Int32 // written under mu
	flushes atomic.Uint64
	batch   batch            // made on first use
	send    func(fd uintptr) // bound once, to spare an allocation a batch
	_       [64]byte         // keeps workers off each other's cache lines
}

func newSender(socket *net.UDPConn) sender {
	raw, err := socket.SyscallConn()
	if err != nil || !canBatch() {
		return plainSender{socket}
	}
	return &batchSender{raw, make([]queue, runtime.GOMAXPROCS(0))}
}

func (s *batchSender) writerTo(to netip.AddrPort, local netip.Addr) writer {
	return (&batchWriter{sender: s, to: newAddress(to), source: sourceControl(local)}).write
}

func (s *batchSender) flush() {
	for i := range s.queues {
		if q := &s.queues[i]; q.waiting.Load() > 0 {
			q.mu.Lock()
			q.flush(s.socket)
			q.mu.Unlock()
		}
	}
}

func (q *queue) add(packet []byte, to *address, source []byte) (full bool) {
	if q.send == nil {
		q.batch = newBatch(sendBatchSize)
		q.send = func(fd uintptr) { q.batch.send(fd, int(q.waiting.Load())) }
	}
	q.batch.set(int(q.waiting.Load()), packet, to, source)
	return q.waiting.Add(1) == sendBatchSize
}

func (q *queue) flush(socket syscall.RawConn) {
	_ = socket.Control(q.send) // fails only on a closed socket
	q.waiting.Store(0)
	q.flushes.Add(1)
}

type batchWriter struct {
	sender *batchSender
	to     address
	source []byte
	queue  int    // that took the last packet
	sentAt uint64 // that queue's count of flushes once the packet has left
}

func (w *batchWriter) write(packet []byte, cork *Cork) {
	q := w.lockQueue()
	defer q.mu.Unlock()
	w.sentAt = q.flushes.Load() + 1
	// The cork is read after the packet is counted, so that a release cannot miss it.
	if full := q.add(packet, &w.to, w.source); full || !cork.holds() {
		q.flush(w.sender.socket)
	}
}

// lockQueue avoids a queue that is in use, unless the last packet still waits there and could be overtaken.
func (w *batchWriter) lockQueue() *queue {
	queues := w.sender.queues
	if queues[w.queue].flushes.Load() >= w.sentAt {
		for range queues {
			if queues[w.queue].mu.TryLock() {
				return &queues[w.queue]
			}
			w.queue = (w.queue + 1) % len(queues)
		}
	}
	queues[w.queue].mu.Lock()
	return &queues[w.queue]
}
