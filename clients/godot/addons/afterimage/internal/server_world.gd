extends RefCounted
## Gives a server's synchronizers their entities, and keeps who sees those.
##
## A node is spawned at the end of the tick in which it enters the tree, by when the game has set it up.

## The visibilities of the C interface.
enum Visibility { AS_USUAL, SHOW, HIDE }

const Binding := preload("binding.gd")
const Catalog := preload("catalog.gd")
const EntityType := preload("entity_type.gd")
const Names := preload("names.gd")
const Rays := preload("rays.gd")
const ServerSession := preload("server_session.gd")

## How long a reliable call is given to arrive: some seconds, and so many round trips.
const LEAST_DELIVERY := 0.5
const MOST_DELIVERY := 5.0
const DELIVERY_TRIES := 5

## Those with an input, and those whose visibility is to be worked out again.
var stepped: Dictionary[Binding, bool] = {}
var filtered: Dictionary[Binding, bool] = {}
## How far a type's hitboxes may be from its position, and the bindings that a search by position would not find.
var reaches: Dictionary[EntityType, float] = {}
var unsearchable: Dictionary[Binding, bool] = {}

var _session: ServerSession
# Nodes wait by their IDs, since they may be freed meanwhile.
var _waiting: Dictionary[int, bool] = {}
var _waiting_roots: Dictionary[int, int] = {}
var _spawner_of: Dictionary[int, int] = {}
var _spawned_early: Array[Binding] = []
var _applied: Dictionary[Binding, Dictionary] = {}
var _forwarders: Dictionary[Binding, Dictionary] = {}
## The bindings whose nodes are gone, each with the tick in which its entity is to go.
var _removed: Dictionary[Binding, int] = {}
var _delivery_ticks := 0
var _delivery_ticks_at := -1
var _flushing := false
var _random := RandomNumberGenerator.new()


func _init(session: ServerSession) -> void:
	_session = session


func close() -> void:
	for binding: Binding in _forwarders.keys():
		_stop_forwarding(binding)
	_waiting.clear()
	_waiting_roots.clear()
	filtered.clear()
	_removed.clear()


func add(synchronizer: AfterimageSynchronizer) -> void:
	_waiting[synchronizer.get_instance_id()] = true


func add_spawned(spawner: AfterimageSpawner, root: Node) -> void:
	_waiting_roots[root.get_instance_id()] = spawner.get_instance_id()


func remove(binding: Binding) -> void:
	_stop_forwarding(binding)
	_session.containers.remove(binding)
	binding.is_removed = not binding.type.is_instanced and _has_calls_under_way(binding)
	_removed[binding] = _session.tick + _get_delivery_ticks() if binding.is_removed else 0
	if binding.is_removed:
		_session.native.delegate(binding.type.index, binding.entity, 0)
		_session.native.refresh(binding.type.index, binding.entity, false)
		_session.calls.send_ends(binding)
	_session.native.unbind(binding.type.index, binding.entity)
	_session.unindex(binding)
	for list: Dictionary in [stepped, filtered, unsearchable, _applied]:
		list.erase(binding)
	binding.detach()


func flush() -> void:
	if _flushing or _waiting.is_empty() and _waiting_roots.is_empty():
		return
	_flushing = true
	for id: int in _waiting_roots.keys():
		var root := instance_from_id(id) as Node
		var spawner := instance_from_id(_waiting_roots[id]) as AfterimageSpawner
		if root and spawner and root.is_inside_tree() and root.get_parent() == spawner._parent:
			if not root.is_node_ready():
				continue
			_name(root)
			_spawner_of[Catalog.require_primary(root).get_instance_id()] = _session.key_of(spawner)
		_waiting_roots.erase(id)
	for id: int in _spawner_of.keys() + _waiting.keys(): # spawned nodes come before what is within them
		_spawn_if_ready(instance_from_id(id) as AfterimageSynchronizer, id)
	_flushing = false


func end_tick() -> void:
	for binding in _spawned_early:
		if binding.is_live():
			_session.native.refresh(binding.type.index, binding.entity, binding.synchronizer.dormant)
	flush()
	_spawned_early.clear()
	_session.containers.update(_session.get_remote_peers(), filtered)
	for binding: Binding in filtered.keys():
		if binding.is_live():
			_apply_visibility(binding)
	for binding: Binding in _removed.keys():
		if _session.tick >= _removed[binding]:
			_session.native.destroy(binding.type.index, binding.entity)
			_session.bindings.erase(binding.entity)
			_removed.erase(binding)


func apply_settings(binding: Binding) -> void:
	var native := _session.native
	var s := binding.synchronizer
	var owner_id := s.owner_id if _session.accounts.has(s.owner_id) or s.owner_id == ServerSession.HOST else 0
	if owner_id != s.owner_id:
		push_error("Afterimage: the owner of %s, peer %d, is not connected" % [binding.root.name, s.owner_id])
	if owner_id != binding.owner_id:
		var former := binding.owner_id
		binding.owner_id = owner_id
		native.set_owner(binding.entity, owner_id if _session.is_remote(owner_id) else 0)
		_pass_owner_to_parts(binding, former)
	native.set_private(binding.entity, not s.public_visibility)
	native.set_always_visible(binding.entity, s.always_visible)
	native.set_extent(binding.entity, s.extent)
	native.set_zones(binding.entity, s.zones)
	native.set_team(binding.entity, s.team)
	native.set_interval(binding.entity, s.replication_interval)
	native.set_priority(binding.entity, s.priority)
	native.refresh(binding.type.index, binding.entity, s.dormant)


func _pass_owner_to_parts(binding: Binding, former: int) -> void:
	for other: AfterimageSynchronizer in Catalog.get_synchronizers(binding.root):
		var part := other._binding
		if part and part.parent == binding and not part.spawner and other.owner_id == former:
			other.owner_id = binding.owner_id


## A call reaches a node only while its entity is there, and one that is lost takes a round trip to be sent again.
func _has_calls_under_way(binding: Binding) -> bool:
	return not binding.call_types.is_empty() and _session.tick <= binding.called_at + _get_delivery_ticks()


func _get_delivery_ticks() -> int:
	if _delivery_ticks_at != _session.tick:
		var slowest := 0.0
		for peer in _session.get_remote_peers():
			var round_trip: float = _session.native.peer_stats(peer).get("round_trip", 0.0)
			slowest = maxf(slowest, round_trip)
		_delivery_ticks = ceili(minf(LEAST_DELIVERY + DELIVERY_TRIES * slowest, MOST_DELIVERY) / _session.catalog.tick_length)
		_delivery_ticks_at = _session.tick
	return _delivery_ticks


## A client cannot give a node one of Godot's automatic names. Those also count the nodes that it may not see.
func _name(root: Node) -> void:
	while root.name.contains("@"):
		root.name = String.num_uint64(_random.randi(), 36)


func _spawn_if_ready(synchronizer: AfterimageSynchronizer, id: int) -> void:
	if not _waiting.has(id) or not _session.is_open:
		return
	var root := synchronizer.get_root() if synchronizer and synchronizer.is_inside_tree() else null
	var above := root
	while above and not _waiting_roots.has(above.get_instance_id()):
		above = above.get_parent()
	if above:
		return # its path depends on a spawned node that is not ready
	_waiting.erase(id)
	var type := _session.catalog.type_of(synchronizer) if root else null
	var spawner: int = _spawner_of.get(id, 0)
	if type:
		_spawn(synchronizer, type, spawner)
	elif root:
		var text := "Afterimage: the scene of %s was not there at the start. List it in a spawner, or in later_scenes"
		push_error(text % synchronizer.get_path())
	_spawner_of.erase(id)


func _spawn(synchronizer: AfterimageSynchronizer, type: EntityType, spawner: int) -> void:
	var binding := Binding.new(_session, type)
	var root := synchronizer.get_root()
	binding.parent = _find_parent(synchronizer) if type.can_nest() else null
	binding.parent_entity = binding.parent.entity if binding.parent else 0
	binding.spawner = spawner
	binding.node_name = String(root.name) if spawner else str(_session.api.root.get_path_to(synchronizer))
	binding.data = root.get_meta(AfterimageSpawner.DATA, binding.data) if spawner else binding.data
	var authority := synchronizer.get_multiplayer_authority()
	if not synchronizer.owner_id and _session.is_remote(authority):
		synchronizer.owner_id = authority
	elif not synchronizer.owner_id and binding.parent and not spawner:
		synchronizer.owner_id = binding.parent.owner_id
	binding.entity = _session.native.spawn(type.index, binding.attach(synchronizer))
	if not binding.entity:
		binding.detach()
		return
	_session.bindings[binding.entity] = binding
	_session.index(binding)
	_spawned_early.append(binding)
	apply_settings(binding)
	if type.input:
		stepped[binding] = true
	var container := _find_container(binding)
	if container and _session.containers.add(binding, container) or synchronizer._shown_to or synchronizer._filters:
		filtered[binding] = true
	_note_place(binding)
	_forward_signals(binding)
	if _session.is_remote(authority):
		_session.set_authority(binding, authority)


func _find_parent(synchronizer: AfterimageSynchronizer) -> Binding:
	var above := synchronizer.get_root()
	while above and above != _session.api.root.get_parent():
		for child in above.get_children(true): # it may have entered the tree later than this one
			var other := child as AfterimageSynchronizer
			if other and other != synchronizer and other.get_root() == above:
				_spawn_if_placed(other)
		var binding: Binding = _session.by_root.get(above)
		if binding and binding.type.dimensions:
			return binding
		above = above.get_parent()
	return null


## Returns the nearest other spawned node that a binding is within, unless its parent comes first.
func _find_container(binding: Binding) -> Binding:
	var above := binding.root
	while above and above != _session.api.root and not (binding.parent and above == binding.parent.root):
		var other: Binding = _session.by_root.get(above)
		if other and other.spawner and other != binding:
			return other
		above = above.get_parent()
	return null


func _spawn_if_placed(synchronizer: AfterimageSynchronizer) -> void:
	var type := _session.catalog.type_of(synchronizer)
	if type and type.dimensions:
		_spawn_if_ready(synchronizer, synchronizer.get_instance_id())


## Distances go by the replicated position, which is the one in the world only if the root's parent is at the origin.
func _note_place(binding: Binding) -> void:
	var type := binding.type
	var in_world := type.dimensions > 0 and not binding.parent and (type.is_placed_globally() or Rays.has_unmoved_parent(binding.root))
	if type.dimensions and not in_world and not binding.parent and _session._server.view_radius + binding.synchronizer.view_radius > 0:
		push_error("Afterimage: the parent of %s is not at the origin, so replicate its global_position" % binding.root.get_path())
	if binding.synchronizer.hitboxes and in_world:
		var reach: float = reaches.get(type, 0.0)
		reaches[type] = maxf(reach, Rays.get_reach(binding))
	elif binding.synchronizer.hitboxes:
		unsearchable[binding] = true


func _forward_signals(binding: Binding) -> void:
	for name in binding.synchronizer.signals:
		var forward := func(...args: Array) -> void: _session.calls.send_signal(binding, name, args)
		binding.root.connect(name, forward)
		var forwarders: Dictionary = _forwarders.get_or_add(binding, {})
		forwarders[name] = forward


func _stop_forwarding(binding: Binding) -> void:
	var forwarders: Dictionary = _forwarders.get(binding, {})
	for name: String in forwarders:
		var forward: Callable = forwarders[name]
		binding.root.disconnect(name, forward)
	_forwarders.erase(binding)


func _apply_visibility(binding: Binding) -> void:
	var synchronizer := binding.synchronizer
	var before: Dictionary = _applied.get(binding, {})
	var now := {}
	for peer in _session.get_remote_peers():
		var visibility := Visibility.AS_USUAL
		var is_allowed := synchronizer._filters.all(func(filter: Callable) -> bool: return filter.call(peer))
		if not is_allowed or _session.containers.hides(binding, peer):
			visibility = Visibility.HIDE
		elif synchronizer._shown_to.has(peer):
			visibility = Visibility.SHOW if synchronizer._shown_to[peer] else Visibility.HIDE
		now[peer] = visibility
		if visibility != before.get(peer, Visibility.AS_USUAL):
			_session.native.set_visibility(peer, binding.entity, visibility)
	_applied[binding] = now
	if synchronizer._filters.is_empty():
		filtered.erase(binding)
