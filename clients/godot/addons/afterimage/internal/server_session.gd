extends "session.gd"
## Runs a server's ticks: peers, inputs, steps and authority. server_world.gd keeps its entities.

## The events of the C interface.
enum Event { JOINED, LEFT, WANTS_TO_JOIN }

const Containers := preload("containers.gd")
const ServerWorld := preload("server_world.gd")
const HOST := 1

var tick := 0
## The account of each peer, in the order of joining.
var accounts: Dictionary[int, String] = {}
var containers := Containers.new()

var _server: AfterimageServer
var _world: ServerWorld
var _ticking := false
var _paused := false
var _delegated: Dictionary[Binding, bool] = {}


static func in_space(point: Variant) -> Variant:
	if point is Vector2:
		var flat: Vector2 = point
		return Vector3(flat.x, flat.y, 0)
	return point


func _open() -> String:
	_server = endpoint as AfterimageServer
	var problem := catalog.open(native, endpoint, api.root, "")
	if not problem and not native.start_server(JSON.stringify(_server._get_options())):
		problem = native.get_error()
	return problem


func begin() -> void:
	_world = ServerWorld.new(self)
	api.unique_id = HOST
	api.multiplayer_peer.refuse_new_connections = false
	super()
	_server._add_monitors("Afterimage server", {
		"Peers": ["peers", 1.0],
		"Entities": ["entities", 1.0],
		"Sent (kB a second)": ["bytes_per_second", 0.001],
		"Load (%)": ["load", 100.0],
		"Shed level": ["shed_level", 1.0],
	})
	if not _server._is_local() and not _server.join_requested.has_connections():
		push_warning("Afterimage: anyone can join, since the server is open to the network and join_requested has no connection")


## Every peer leaves with the server.
func close(reason: String) -> void:
	for binding: Binding in bindings.values():
		if binding.is_live() and binding.owner_id and binding.spawner and binding.synchronizer.free_with_owner:
			binding.root.queue_free()
	if _world:
		_world.close()
	_world = null
	containers = Containers.new() # its bindings refer to this session
	_delegated.clear()
	super(reason)


func begin_tick() -> void:
	if _paused != endpoint.get_tree().paused:
		_paused = not _paused
		native.set_paused(_paused)
	var begun := native.begin_tick()
	if begun.is_empty():
		push_error("Afterimage: the server has failed: " + native.get_error())
		_server.stop()
		return
	_ticking = true
	tick = begun["tick"]
	if _server.host_plays and not accounts.has(HOST):
		accounts[HOST] = ""
		_server.peer_connected.emit(HOST)
	for event: Dictionary in begun["events"]:
		if is_open:
			_handle(event)
	for binding: Binding in _delegated.keys():
		_settle(binding)
	if is_open:
		calls.receive_on_server(_server.relay_calls)
	if is_open and not _paused:
		_step()


func end_tick() -> void:
	var world := _world
	if _ticking:
		_ticking = false
		world.end_tick()
		native.end_tick()


func flush() -> void:
	if is_open:
		_world.flush()


func add_synchronizer(synchronizer: AfterimageSynchronizer) -> void:
	_world.add(synchronizer)


func remove_synchronizer(binding: Binding) -> void:
	_delegated.erase(binding)
	_world.remove(binding)


func add_spawner(spawner: AfterimageSpawner) -> void:
	for child: Node in spawner._parent.get_children() if spawner._parent else []:
		add_child_of(spawner, child)


func add_child_of(spawner: AfterimageSpawner, child: Node) -> void:
	if spawner._lists(child.scene_file_path) and not catalog.is_saved_in_its_scene(child):
		_world.add_spawned(spawner, child)


func apply_settings(binding: Binding) -> void:
	_world.apply_settings(binding)


func update_visibility(binding: Binding) -> void:
	_world.filtered[binding] = true


func is_remote(peer: int) -> bool:
	return peer != HOST and accounts.has(peer)


func get_remote_peers() -> PackedInt32Array:
	return PackedInt32Array(accounts.keys().filter(is_remote))


func set_priority_for(synchronizer: AfterimageSynchronizer, peer: int, factor: float) -> void:
	var entity := entity_of(synchronizer)
	if entity and peer != HOST:
		native.set_priority_for(peer, entity, factor)


func teleport(binding: Binding) -> void:
	native.teleport(binding.entity)


func set_authority(binding: Binding, peer: int) -> void:
	if peer == binding.authority or not native.delegate(binding.type.index, binding.entity, 0 if peer == HOST else peer):
		return
	binding.authority = peer
	native.refresh(binding.type.index, binding.entity, binding.synchronizer.dormant)
	if peer == HOST:
		_delegated.erase(binding)
	else:
		_delegated[binding] = true
	binding.set_puppet(peer != HOST)
	binding.show_authority(peer)


func send_call(type: int, values: Dictionary, to: int, from: int) -> bool:
	var entity: int = values["entity"]
	values["peer"] = from
	if bindings.has(entity) and calls.is_reliable(type):
		bindings[entity].call_types[type] = true
		bindings[entity].called_at = tick
	var except := [from, -to].filter(is_remote)
	return native.server_send(type, values, maxi(to, 0), 0 if to > 0 or not bindings.has(entity) else entity, except)


func get_ray_candidates(shooter: Binding, from: Vector3, to: Vector3) -> Array[Binding]:
	if not _is_rewound(shooter):
		if is_remote(shooter.owner_id):
			push_error("Afterimage: %s has no input script, so its rays cannot be rewound" % shooter.root.name)
		return super(shooter, from, to)
	var candidates: Array[Binding] = _world.unsearchable.keys()
	for type in _world.reaches:
		var near := native.rewind_along(type.index, shooter.owner_id, shooter.type.input.index, from, to, _world.reaches[type])
		for entity: int in near:
			var binding: Binding = bindings.get(entity)
			if with_hitboxes.has(binding) and not _world.unsearchable.has(binding):
				candidates.append(binding)
	return candidates


func get_seen_values(shooter: Binding, binding: Binding) -> Variant:
	if not _is_rewound(shooter):
		return {}
	var values := native.rewind(binding.type.index, binding.entity, shooter.owner_id, shooter.type.input.index)
	if values.is_empty():
		return null
	return values


func _is_rewound(shooter: Binding) -> bool:
	return is_remote(shooter.owner_id) and shooter.type.input != null


func _handle(event: Dictionary) -> void:
	var id: int = event["id"]
	var text: String = event["text"]
	match event["kind"]:
		Event.WANTS_TO_JOIN when api.multiplayer_peer.refuse_new_connections:
			native.answer_join(id, false, "the server takes no new players")
		Event.WANTS_TO_JOIN when _server.join_requested.has_connections():
			_server.join_requested.emit(id, text)
		Event.WANTS_TO_JOIN:
			native.answer_join(id, true, "")
		Event.JOINED:
			accounts[id] = text
			native.server_send(catalog.messages[Calls.WELCOME], {"peer": id}, id, 0, [])
			_server.peer_connected.emit(id)
			api.peer_connected.emit(id)
		Event.LEFT:
			_server.peer_disconnected.emit(id, text)
			api.peer_disconnected.emit(id)
			for list: Dictionary in [accounts, containers.peer_zones, containers.spectators]:
				list.erase(id)
			for binding: Binding in bindings.values():
				_release(binding, id)


func _release(binding: Binding, peer: int) -> void:
	if binding.authority == peer and binding.is_live():
		set_authority(binding, HOST)
	if binding.owner_id != peer or not is_open:
		return
	native.set_owner(binding.entity, 0) # or the library would destroy it while its node is still there
	if binding.is_live():
		if binding.spawner and binding.synchronizer.free_with_owner:
			binding.root.queue_free()
		binding.synchronizer.owner_id = 0


func _settle(binding: Binding) -> void:
	var changes := native.get_proposal(binding.type.index, binding.entity)
	if changes and binding.is_live():
		var accepted: bool = not binding.root.has_method(&"_network_validate") or binding.root.call(&"_network_validate", changes)
		native.settle_proposal(binding.type.index, binding.entity, accepted)


func _step() -> void:
	var stepped: Array[Binding] = _world.stepped.keys()
	var given: Dictionary[InputType, Dictionary] = {}
	for binding in stepped:
		if binding.owner_id == HOST and binding.is_live() and binding.root.has_method(&"_network_input"):
			binding.root.call(&"_network_input", binding.type.input.live)
	for binding in stepped:
		var type := binding.type.input
		if not binding.is_live() or _delegated.has(binding) or not binding.root.has_method(&"_network_step"):
			continue
		if not given.has(type):
			given[type] = native.server_inputs(type.index)
			given[type][HOST] = {"values": type.take_live(), "guessed": false, "age": 0.0}
		var about: Dictionary = given[type].get(binding.owner_id, {"values": {}, "guessed": true, "age": 0.0})
		var values: Dictionary = about["values"]
		var input := type.for_step(values, tick, catalog.tick_length)
		input.is_guessed = about["guessed"]
		input.input_age = about["age"]
		if binding.type.is_predicted and not binding.synchronizer.dormant:
			native.prepare_step(binding.type.index, binding.entity)
		binding.step(input)
