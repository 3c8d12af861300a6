package link

import (
	"testing"
	"time"
)

type noListener struct{}

func (noListener) Acked(*int) {}
func (noListener) Lost(*int)  {}

func TestSendersReuseEachOthersRecords(t *testing.T) {
	const burst, senders = 30, 20
	var pool Pool[int]
	records := map[*Packet[int]]bool{}
	for range senders {
		s, flying := Sender[int]{Pool: &pool}, map[*Packet[int]]bool{}
		s.Start(0, 0)
		for range burst {
			p := s.Begin(time.Unix(1, 0))
			records[p], flying[p] = true, true
		}
		if len(flying) != burst {
			t.Fatalf("%d packets in flight have %d records", burst, len(flying))
		}
		s.Apply(&Ack{Newest: burst}, time.Unix(2, 0), noListener{})
	}
	if most := burst + senders*(keptSpare+1); len(records) > most { // each keeps its basis too
		t.Errorf("%d records were made, want at most %d", len(records), most)
	}
}
