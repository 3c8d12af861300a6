package cluster

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/afterimage/afterimage/internal/cluster/ledger"
	"github.com/afterimage/afterimage/internal/cluster/region"
)

// maxUnsentFrames bounds the frames that wait for NATS. Dropping one costs a fresh start.
const maxUnsentFrames = 1024

// regionNetwork is the rest of the world, as a region sees it. The NATS client holds its lock while it dials, so none of
// the methods that a tick calls may touch the connection.
type regionNetwork struct{ *heldRegion }

type outboundFrame struct {
	to   int
	data []byte
}

func (h *heldRegion) mirrorSubject(from, to any) string {
	return fmt.Sprint(h.member.prefix, ".mirror.", h.world, ".", from, ".", to)
}

// exchangeFrames runs until ctx ends.
func (h *heldRegion) exchangeFrames(ctx context.Context, r *region.Region) error {
	conn, reassembler := h.member.conn, ledger.Reassembler{}
	incoming, err := conn.Subscribe(h.mirrorSubject("*", h.index), func(msg *nats.Msg) {
		if frame, whole := reassembler.Add(msg.Subject, msg.Header, msg.Data); whole {
			r.ReceiveMirrorFrame(frame)
		}
	})
	if err != nil {
		return err
	}
	defer func() { _ = incoming.Unsubscribe() }()
	for count := 0; ; count++ {
		select {
		case <-ctx.Done():
			return nil
		case frame := <-h.frames:
			name := fmt.Sprint(h.epoch, ".", count)
			for msg := range ledger.Split(h.mirrorSubject(h.index, frame.to), name, frame.data, int(conn.MaxPayload())/2) {
				if err = conn.PublishMsg(msg); err != nil {
					break // the other region will ask for a fresh start
				}
			}
			h.disconnected.Store(err != nil)
		}
	}
}

func (n regionNetwork) SendMirrorFrame(to int, frame []byte) {
	select {
	case n.frames <- outboundFrame{to, frame}:
	default:
	}
}

func (n regionNetwork) SendHandover(to int, encode func() []byte) { n.holder.StoreHandover(to, encode) }

func (n regionNetwork) TryCheckpoint() error { return n.checkpointAfter(promptCheckpoint) }

func (n regionNetwork) Running(index int) bool {
	_, responsive := n.ledger.Lease(index)
	return responsive
}

func (n regionNetwork) Reachable(index int) bool {
	lease, responsive := n.ledger.Lease(index)
	_, known := n.builds.refusedBy(lease.Build)
	return responsive && known && !lease.Closing && n.holder.Responsive() && !n.disconnected.Load()
}

func (n regionNetwork) Takes(index int, typeName string) bool {
	lease, _ := n.ledger.Lease(index)
	refused, known := n.builds.refusedBy(lease.Build)
	return known && refused[typeName] == ""
}

func (n regionNetwork) Mixed() bool       { return n.builds.mixed() }
func (n regionNetwork) Servers() []string { return *n.servers.Load() }
