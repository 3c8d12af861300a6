package bench

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/internal/sealed"
)

const (
	seatHeader = "Seat"
	// socketTimeout outlasts the joining of many clients, during which nothing ticks.
	socketTimeout = time.Minute
)

var errFinished = errors.New("the run is over")

// overSockets drives a run in real time, over encrypted UDP on loopback. The network's faults are added on receipt.
func (r *run) overSockets(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	server := &hosted{run: r, stop: stop, admitted: make(chan struct{}, len(r.seats))}
	h, err := host.Listen(server, host.Config{
		Addr: "127.0.0.1:0", MaxClients: len(r.seats), Timeout: socketTimeout, Authenticate: server.findSeat,
	})
	if err != nil {
		return err
	}
	defer h.Close()
	server.host = h
	defer server.hangUp()
	if err := server.dialAll(ctx); err != nil {
		return err
	}

	var clients sync.WaitGroup
	clients.Go(func() { stop(r.drawInRealTime(ctx)) })
	stop(h.Run(ctx, nil))
	clients.Wait()
	if err := context.Cause(ctx); !errors.Is(err, errFinished) {
		return err
	}
	return nil
}

func (r *run) drawInRealTime(ctx context.Context) error {
	const napAtLeast = time.Millisecond // one timer for each of a thousand clients would cost more than they do
	seats, start := r.inFrameOrder(), time.Now()
	for frame := int64(0); ctx.Err() == nil; frame++ {
		frame = max(frame, int64(time.Since(start).Seconds()*frameRate)) // frames that are too late are dropped
		for _, s := range seats {
			if early := time.Until(nth(start, frame, frameRate).Add(s.phase)); early > 0 {
				time.Sleep(max(early, napAtLeast))
			}
			if err := r.frame(s, time.Now()); err != nil {
				return err
			}
		}
	}
	return nil
}

// hosted is a run as a host.Server.
type hosted struct {
	sealed.Seal
	run      *run
	host     *host.Host
	stop     context.CancelCauseFunc
	admitted chan struct{}
	dialled  []afterimage.Conn

	missedBefore int64
}

func (h *hosted) TickRate() int                        { return h.run.Rate }
func (h *hosted) Greet(hello []byte) ([]byte, error)   { return h.run.scheme.Greet(hello) }
func (h *hosted) Close(string, func(*afterimage.Step)) {} // the server is still to be checked and weighed

func (h *hosted) findSeat(request *http.Request) (any, error) {
	number, err := strconv.Atoi(request.Header.Get(seatHeader))
	if err != nil || number < 0 || number >= len(h.run.seats) {
		return nil, errors.New("this server is for the benchmark's own clients")
	}
	return h.run.seats[number], nil
}

func (h *hosted) Accept(conn afterimage.Conn, data any) {
	s := data.(*seat)
	h.run.admit(s, impaired{conn, s.up})
	h.admitted <- struct{}{}
}

func (h *hosted) Tick(now time.Time, _ func(*afterimage.Step)) {
	r := h.run
	if next := r.tick + 1; next < r.first {
		h.missedBefore = h.host.MissedTicks()
	} else if next <= r.last {
		r.books.missedTicks = h.host.MissedTicks() - h.missedBefore
	}
	if done, err := r.serve(now); err != nil {
		h.stop(err)
	} else if done {
		h.stop(errFinished)
	}
}

func (h *hosted) dialAll(ctx context.Context) error {
	for _, s := range h.run.seats {
		dialer := connect.Dialer{Header: http.Header{seatHeader: {strconv.Itoa(s.number)}}}
		err := h.run.join(s, func(hello []byte) (afterimage.Conn, []byte, error) {
			conn, welcome, err := dialer.Open(ctx, h.host.URL(), hello)
			if err == nil {
				h.dialled = append(h.dialled, conn)
			}
			return impaired{conn, s.down}, welcome, err
		})
		if err != nil {
			return fmt.Errorf("client %d: %w", s.number, err)
		}
		select {
		case <-h.admitted:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (h *hosted) hangUp() {
	for _, conn := range h.dialled {
		conn.Close()
	}
}
