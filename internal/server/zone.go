package server

import "slices"

// zoneSet sorts zones, and leaves out repeats and the empty name.
func zoneSet(zones []string) []string {
	set := slices.Compact(slices.Sorted(slices.Values(zones)))
	return slices.DeleteFunc(set, func(zone string) bool { return zone == "" })
}

// zoneMembers lists the peers in each zone, so that a message to one need not go over all peers.
type zoneMembers map[string]map[*Peer]bool

func (m zoneMembers) add(p *Peer) {
	for _, zone := range p.sender.Zones() {
		if m[zone] == nil {
			m[zone] = map[*Peer]bool{}
		}
		m[zone][p] = true
	}
}

func (m zoneMembers) remove(p *Peer) {
	for _, zone := range p.sender.Zones() {
		delete(m[zone], p)
		if len(m[zone]) == 0 {
			delete(m, zone)
		}
	}
}
