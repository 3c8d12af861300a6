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
	clientHeader = "Bench-Client"
	// socketTimeout outlasts the joining of many clients, during which nothing ticks.
	socketTimeout = time.Minute
)

var errFinished = errors.New("the run is over")

// runUDP drives a run in real time, over encrypted UDP on loopback. The network's faults are added on receipt.
func (r *run) runUDP(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	server := &hostAdapter{run: r, stop: stop, admitted: make(chan struct{}, len(r.clients))}
	h, err := host.Listen(server, host.Config{
		Addr: "127.0.0.1:0", MaxClients: len(r.clients), Timeout: socketTimeout, Authenticate: server.authenticate,
	})
	if err != nil {
		return err
	}
	defer h.Close()
	server.host = h
	for _, c := range r.clients {
		var conn afterimage.Conn
		dialer := connect.Dialer{Header: http.Header{clientHeader: {strconv.Itoa(c.number)}}}
		err := r.join(c, func(hello []byte) (_ afterimage.Conn, welcome []byte, err error) {
			conn, welcome, err = dialer.Open(ctx, h.URL(), hello)
			return impaired{conn, c.down}, welcome, err
		})
		if conn != nil {
			defer conn.Close()
		}
		if err != nil {
			return fmt.Errorf("client %d: %w", c.number, err)
		}
		select {
		case <-server.admitted:
		case <-ctx.Done():
			return ctx.Err()
		}
	}

	var clients sync.WaitGroup
	clients.Go(func() { stop(r.runFrames(ctx)) })
	stop(h.Run(ctx, nil))
	clients.Wait()
	if err := context.Cause(ctx); !errors.Is(err, errFinished) {
		return err
	}
	return nil
}

func (r *run) runFrames(ctx context.Context) error {
	const minSleep = time.Millisecond // one timer for each of a thousand clients would cost more than they do
	clients, start := r.inFrameOrder(), time.Now()
	for frame := int64(0); ctx.Err() == nil; frame++ {
		frame = max(frame, int64(time.Since(start).Seconds()*frameRate)) // frames that are too late are dropped
		for _, c := range clients {
			if early := time.Until(timeOf(start, frame, frameRate).Add(c.phase)); early > 0 {
				time.Sleep(max(early, minSleep))
			}
			if err := r.frame(c, time.Now()); err != nil {
				return err
			}
		}
	}
	return nil
}

// A hostAdapter makes a run a host.Server.
type hostAdapter struct {
	sealed.Seal
	run      *run
	host     *host.Host
	stop     context.CancelCauseFunc
	admitted chan struct{}

	missedBefore int64
}

func (h *hostAdapter) TickRate() int                        { return h.run.Rate }
func (h *hostAdapter) Greet(hello []byte) ([]byte, error)   { return h.run.scheme.Greet(hello) }
func (h *hostAdapter) Close(string, func(*afterimage.Step)) {} // the server is still to be checked and measured

func (h *hostAdapter) authenticate(request *http.Request) (any, error) {
	number, err := strconv.Atoi(request.Header.Get(clientHeader))
	if err != nil || number < 0 || number >= len(h.run.clients) {
		return nil, errors.New("this server is for the benchmark's own clients")
	}
	return h.run.clients[number], nil
}

func (h *hostAdapter) Accept(conn afterimage.Conn, data any) {
	c := data.(*client)
	h.run.admit(c, impaired{conn, c.up})
	h.admitted <- struct{}{}
}

func (h *hostAdapter) Tick(now time.Time, _ func(*afterimage.Step)) {
	r := h.run
	if next := r.tick + 1; next < r.first {
		h.missedBefore = h.host.MissedTicks()
	} else if next <= r.last {
		r.missedTicks = h.host.MissedTicks() - h.missedBefore
	}
	if done, err := r.serverTick(now); err != nil {
		h.stop(err)
	} else if done {
		h.stop(errFinished)
	}
}
