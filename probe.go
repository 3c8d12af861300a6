package afterimage

import (
	"github.com/afterimage/afterimage/internal/client/interpolate"
	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/probe"
	"github.com/afterimage/afterimage/internal/server/snapshot"
)

func init() {
	probe.Source = func(server any) *snapshot.Source { return &server.(*Server).source }
	probe.Peer = func(peer any) (*snapshot.Sender, any) { return peer.(*Peer).sender, peer.(*Peer).conn }
	probe.MailWaits = func(peer, client any) bool {
		c := client.(*Client)
		return c.uplink.Held(0) > 0 || c.uplink.UnreliableCount() > 0 || !peer.(*Peer).mail.Empty()
	}
	probe.Client = func(client any) (*replica.Replica, *interpolate.Interpolator) {
		return client.(*Client).replica, client.(*Client).stage
	}
}
