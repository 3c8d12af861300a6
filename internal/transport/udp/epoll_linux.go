package udp

import (
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// epollInterval is how stale the flags may be. It bounds the system calls, however many clients a process has.
const epollInterval = 250 * time.Microsecond

// An epoll flags the client sockets that have datagrams, so that the others cost no system call. Nothing waits on it.
type epoll struct {
	fd      int
	began   time.Time
	checked atomic.Int64 // a time.Duration since began

	mu       sync.Mutex
	readable map[int32]*atomic.Bool // by descriptor
	events   [128]unix.EpollEvent
}

// sharedEpoll lasts as long as the process.
var sharedEpoll = sync.OnceValues(func() (*epoll, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	return &epoll{fd: fd, began: time.Now(), readable: map[int32]*atomic.Bool{}}, err
})

// add has readable set when a datagram comes. Whoever clears it must read the socket until it is empty.
func (e *epoll) add(fd int, readable *atomic.Bool) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	err := unix.EpollCtl(e.fd, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET, Fd: int32(fd)})
	if err == nil {
		e.readable[int32(fd)] = readable
	}
	return err
}

// forget comes before the socket is closed, which takes it out of the kernel's set.
func (e *epoll) forget(fd int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.readable, int32(fd))
}

// refresh brings the flags up to date.
func (e *epoll) refresh() {
	now := time.Since(e.began)
	fresh := func() bool { return now-time.Duration(e.checked.Load()) < epollInterval }
	if fresh() {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if fresh() {
		return
	}
	for count := len(e.events); count == len(e.events); {
		count, _ = unix.EpollWait(e.fd, e.events[:], 0) // after a failure the events wait for the next call
		for _, event := range e.events[:max(count, 0)] {
			if readable := e.readable[event.Fd]; readable != nil {
				readable.Store(true)
			}
		}
	}
	e.checked.Store(int64(now))
}
