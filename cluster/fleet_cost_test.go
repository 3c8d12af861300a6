//go:build unix

package cluster_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/cluster"
	"github.com/afterimage/afterimage/host"
)

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func memoryInUse() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc + stats.StackInuse)
}

func benchMember(b *testing.B, natsURL string, maxRooms int) *cluster.Member {
	m, err := cluster.Listen(func(string) (host.Room, error) {
		server, err := afterimage.NewServer(idleGame, afterimage.ServerConfig{})
		return host.Room{Server: server}, err
	}, host.Config{Addr: "127.0.0.1:0", MaxClients: 1 << 16, MaxRooms: maxRooms}, cluster.Config{NATS: natsURL})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { m.Close() })
	return m
}

var (
	idleGame = afterimage.NewSchema("idle", 30)
	_        = afterimage.Entities[sign](idleGame)
)

// tokenFrom calls the join route in memory, which leaves out the client's own HTTP and TLS.
func tokenFrom(b *testing.B, m *cluster.Member, room, body string) {
	r, w := httptest.NewRequest(http.MethodPost, "/join?room="+room, strings.NewReader(body)), httptest.NewRecorder()
	r.RemoteAddr, r.Header = "127.0.0.1:1", http.Header{"Content-Type": {"application/json"}}
	if m.ServeHTTP(w, r); w.Code != http.StatusOK {
		b.Fatal(w.Code, w.Body)
	}
}

// BenchmarkJoin counts the CPU time of both servers and of NATS, which are all in this process.
func BenchmarkJoin(b *testing.B) {
	body := joinBody(idleGame)
	for _, kind := range []string{"local", "forwarded", "forwarded-new-room"} {
		b.Run(kind, func(b *testing.B) {
			holder := benchMember(b, "", 1<<16)
			tokenFrom(b, holder, "red", body)
			entry := holder
			if kind != "local" {
				entry = benchMember(b, holder.NATSURL(), 1)
				_ = entry.Drain(b.Context()) // so that it takes no rooms
			}
			began := cpuTime()
			for i := 0; b.Loop(); i++ {
				room := "red"
				if kind == "forwarded-new-room" {
					room = fmt.Sprint("room", i)
				}
				tokenFrom(b, entry, room, body)
			}
			b.ReportMetric(float64((cpuTime()-began).Microseconds())/float64(b.N), "cpu-µs/op")
		})
	}
}

// BenchmarkIdleRoom has 1,000 rooms tick for a second an iteration. A token keeps each open, for up to 16 s.
func BenchmarkIdleRoom(b *testing.B) {
	const rooms = 1000
	m, body := benchMember(b, "", rooms), joinBody(idleGame)
	before := memoryInUse()
	for i := range rooms {
		tokenFrom(b, m, fmt.Sprint("room", i), body)
	}
	began := cpuTime()
	for b.Loop() {
		time.Sleep(time.Second)
	}
	b.ReportMetric(float64((cpuTime()-began).Microseconds())/b.Elapsed().Seconds()/rooms, "cpu-µs/room/s")
	b.ReportMetric((memoryInUse()-before)/rooms/1000, "kB/room")
	if open := len(m.Names()); open != rooms {
		b.Fatalf("only %d rooms stayed open", open)
	}
}
