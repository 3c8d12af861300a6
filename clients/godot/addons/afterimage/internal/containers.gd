extends RefCounted
## Keeps what is within a spawned node from the peers that may not see that node.
##
## The library does so for what rides on a position. The rest, such as the doors of a private level or the cards of a
## hand, are entities of their own, and would reach clients that have no node for them.

const Binding := preload("binding.gd")

## What the game has told the library of its peers. A spectator has the ID of a peer, or the name of a team.
var peer_zones: Dictionary[int, PackedStringArray] = {}
var spectators: Dictionary[int, Variant] = {}

var _container_of: Dictionary[Binding, Binding] = {}
var _contents: Dictionary[Binding, Dictionary] = {}
var _hidden_from: Dictionary[Binding, Array] = {}


## Returns whether it may have to be hidden from anyone.
func add(binding: Binding, container: Binding) -> bool:
	_container_of[binding] = container
	var contents: Dictionary = _contents.get_or_add(container, {})
	contents[binding] = true
	return _hidden_from.has(container)


func remove(binding: Binding) -> void:
	if _container_of.has(binding):
		var contents: Dictionary = _contents.get(_container_of[binding], {})
		contents.erase(binding)
	for list: Dictionary in [_container_of, _contents, _hidden_from]:
		list.erase(binding)


func hides(binding: Binding, peer: int) -> bool:
	var peers: Array = _hidden_from.get(_container_of[binding], []) if _container_of.has(binding) else []
	return peers.has(peer)


## Adds to a set the bindings for which hides has changed.
func update(peers: PackedInt32Array, changed: Dictionary[Binding, bool]) -> void:
	for container: Binding in _contents.keys():
		var hidden := []
		var above := container
		while above and above.is_live():
			if _is_restricted(above.synchronizer):
				hidden += Array(peers).filter(func(peer: int) -> bool: return not _may_see_or_watch(above.synchronizer, peer))
			above = _container_of.get(above, above.parent)
		if hidden == _hidden_from.get(container, []):
			continue
		_hidden_from[container] = hidden
		for binding: Binding in _contents.get(container, {}):
			changed[binding] = true


static func _is_restricted(s: AfterimageSynchronizer) -> bool:
	return not s.public_visibility or s.zones or s._shown_to or s._filters


func _may_see_or_watch(s: AfterimageSynchronizer, peer: int) -> bool:
	var watched: Variant = spectators.get(peer, 0)
	var eyes: Array[int] = [peer]
	if watched is String:
		var team: String = watched
		eyes.append_array(peer_zones.keys().filter(func(other: int) -> bool: return peer_zones[other].has(team)))
	elif watched:
		eyes.append(watched)
	return eyes.any(func(eye: int) -> bool: return _may_see(s, eye))


func _may_see(s: AfterimageSynchronizer, peer: int) -> bool:
	if not s._filters.all(func(filter: Callable) -> bool: return filter.call(peer)):
		return false
	if s._shown_to.has(peer):
		return s._shown_to[peer]
	var zones: PackedStringArray = peer_zones.get(peer, PackedStringArray())
	var shares_a_zone := s.zones.is_empty() or Array(zones).any(func(zone: String) -> bool: return s.zones.has(zone))
	return s.owner_id == peer or s.public_visibility and shares_a_zone
