package afterimage

import (
	"reflect"

	"github.com/afterimage/afterimage/internal/probe"
	"github.com/afterimage/afterimage/internal/protocol/uplink"
	"github.com/afterimage/afterimage/internal/server/input"
)

func (t *entityType) retag(twin reflect.Type) { t.goType = twin }

func init() {
	probe.Retag = func(handle any, twin reflect.Type) { handle.(interface{ retag(reflect.Type) }).retag(twin) }
	probe.SkipTicks = func(server any, tick int64) { region{Server: server.(*Server)}.SkipTo(tick) }
	probe.SkipCounters = func(peer, client any, n int64) {
		p, c := peer.(*Peer), client.(*Client)
		p.sender.SkipTo(n)
		c.replica.SkipTo(n)
		uplink.SkipTo(c.uplink, &p.reader, n)
		input.SkipTo(c.inputs, &p.queue, uint8(n))
	}
}
