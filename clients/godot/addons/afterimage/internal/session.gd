@abstract extends RefCounted
## A server or a client from its start to its stop: what the nodes of a branch talk to. What only one end does is
## empty here.
##
## The game's code can stop a session from within any signal, setter or step. So a loop goes over a copy of its list,
## and what follows a call into the game checks is_open. Once closed, native does nothing.

const Api := preload("api.gd")
const Binding := preload("binding.gd")
const Calls := preload("calls.gd")
const Catalog := preload("catalog.gd")
const Converter := preload("converter.gd")
const EntityType := preload("entity_type.gd")
const InputType := preload("input_type.gd")
const Names := preload("names.gd")
const Rays2D := preload("rays_2d.gd")
const Rays3D := preload("rays_3d.gd")

var endpoint: AfterimageEndpoint
var api: Api
var native := AfterimageNative.new()
var catalog := Catalog.new()
var calls: Calls
var rays_2d := Rays2D.new()
var rays_3d := Rays3D.new()
var is_open := false

var bindings: Dictionary[int, Binding] = {}
## The binding that stands for each root.
var by_root: Dictionary[Node, Binding] = {}
var with_hitboxes: Dictionary[Binding, bool] = {}

var _rate := 0.0
var _rate_bytes := 0
var _rate_since := Time.get_ticks_msec()


## Returns what went wrong, or "".
func open(of_endpoint: AfterimageEndpoint, of_api: Api) -> String:
	endpoint = of_endpoint
	api = of_api
	return _open()


## Follows an open that went well.
func begin() -> void:
	is_open = true
	api.session = self
	calls = Calls.new(self)
	for node in endpoint.get_tree().get_nodes_in_group(AfterimageSynchronizer.GROUP):
		if node.multiplayer == api:
			add_synchronizer(node as AfterimageSynchronizer)
	for node in endpoint.get_tree().get_nodes_in_group(AfterimageSpawner.GROUP):
		if node.multiplayer == api:
			add_spawner(node as AfterimageSpawner)


func close(reason: String) -> void:
	is_open = false
	native.close(reason)
	var detached := bindings.values().map(func(binding: Binding) -> Variant: return binding.synchronizer)
	for binding: Binding in bindings.values():
		binding.detach()
	bindings.clear()
	by_root.clear()
	with_hitboxes.clear()
	rays_2d.close()
	rays_3d.close()
	calls = null
	if api.session == self:
		api.session = null
	for synchronizer: Variant in detached:
		if is_instance_valid(synchronizer):
			var remaining: AfterimageSynchronizer = synchronizer
			Binding.forget_peers(remaining)


## Adds "bytes_per_second" to some figures, from one that counts bytes.
func with_rate(stats: Dictionary, counter: String) -> Dictionary:
	var now := Time.get_ticks_msec()
	var bytes: int = stats.get(counter, 0)
	if now - _rate_since >= 900:
		_rate = 1000.0 * (bytes - _rate_bytes) / (now - _rate_since)
		_rate_bytes = bytes
		_rate_since = now
	return stats.merged({"bytes_per_second": _rate})


func node_of(entity: int) -> Node:
	var binding: Binding = bindings.get(entity)
	return binding.root if binding and is_instance_valid(binding.synchronizer) else null


func entity_of_node(node: Node) -> int:
	var binding: Binding = by_root.get(node) if node else null
	return binding.entity if binding else 0


## Returns 0 for a synchronizer that is not replicated.
func entity_of(synchronizer: AfterimageSynchronizer) -> int:
	flush()
	return synchronizer._binding.entity if synchronizer and synchronizer._binding else 0


## Returns the binding of a node, or of its nearest ancestor that has one, or null.
func binding_around(node: Node) -> Binding:
	while node and not by_root.has(node):
		node = node.get_parent()
	return by_root[node] if node else null


func key_of(spawner: AfterimageSpawner) -> int:
	return Names.digest(api.root.get_path_to(spawner))


## Enters a binding that has just got its synchronizer in the look-ups.
func index(binding: Binding) -> void:
	var other: Binding = by_root.get(binding.root)
	if not other or not other.spawner and (binding.spawner or binding.type.dimensions > other.type.dimensions):
		by_root[binding.root] = binding
	if binding.synchronizer.hitboxes:
		with_hitboxes[binding] = true


func unindex(binding: Binding) -> void:
	if is_instance_valid(binding.root) and by_root.get(binding.root) == binding:
		by_root.erase(binding.root)
	with_hitboxes.erase(binding)


## Returns the bindings whose hitboxes a shooter's ray may meet.
func get_ray_candidates(_shooter: Binding, _from: Vector3, _to: Vector3) -> Array[Binding]:
	return with_hitboxes.keys()


## Returns an entity's values on a shooter's screen, an empty dictionary if that is the present, or null if it had none.
func get_seen_values(_shooter: Binding, _binding: Binding) -> Variant:
	return {}


## Replicates at once what would otherwise wait for the end of the tick.
func flush() -> void:
	pass


func add_child_of(_spawner: AfterimageSpawner, _child: Node) -> void:
	pass


func apply_settings(_binding: Binding) -> void:
	pass


func update_visibility(_binding: Binding) -> void:
	pass


func set_priority_for(_synchronizer: AfterimageSynchronizer, _peer: int, _factor: float) -> void:
	pass


func on_peers_changed(_binding: Binding) -> void:
	pass


func resolve_later(_converter: Converter) -> void:
	pass


@abstract func add_synchronizer(synchronizer: AfterimageSynchronizer) -> void


@abstract func remove_synchronizer(binding: Binding) -> void


@abstract func add_spawner(spawner: AfterimageSpawner) -> void


@abstract func set_authority(binding: Binding, peer: int) -> void


@abstract func teleport(binding: Binding) -> void


@abstract func get_remote_peers() -> PackedInt32Array


## Sends a call's message to a peer, to all with 0, or to all but one with its negative.
@abstract func send_call(type: int, values: Dictionary, to: int, from: int) -> bool


@abstract func _open() -> String
