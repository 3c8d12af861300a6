extends "session.gd"
## Runs a client's frames: the connection, inputs, prediction and authority. client_world.gd makes and frees its nodes.

const ClientWorld := preload("client_world.gd")
const GoMessages := preload("go_messages.gd")

## The selections of the C interface.
const OWNED := 5
const DELEGATED := 6
const SIMULATED := 7
## A Go server's peers have no numbers.
const ID_WITH_GO := 2

var unique_id := 0
var messages: GoMessages

var _client: AfterimageClient
var _world: ClientWorld
var _is_loaded := false
var _stepping := false
var _predicted: Array[EntityType] = []
## The entities of each type that this client owns, and that are delegated to it.
var _owned: Dictionary[EntityType, Array] = {}
var _delegated: Dictionary[EntityType, Array] = {}
var _unresolved: Dictionary[Converter, bool] = {}


func _open() -> String:
	_client = endpoint as AfterimageClient
	var go_schema := FileAccess.get_file_as_string(_client.server_schema) if _client.server_schema else ""
	if _client.server_schema and not go_schema:
		return "%s is empty" % _client.server_schema
	var problem := catalog.open(native, endpoint, api.root, go_schema)
	if problem:
		return problem
	var types: Array[EntityType] = catalog.types.values()
	var is_2d := types.any(func(type: EntityType) -> bool: return type.is_predicted and type.dimensions == 2)
	if not native.start_client(_client.url.strip_edges(), JSON.stringify(_client._get_options(is_2d))):
		return native.get_error()
	for type in types:
		_owned[type] = []
		_delegated[type] = []
		if type.is_predicted and not native.predict(type.index, _step):
			return native.get_error()
		if type.is_predicted:
			_predicted.append(type)
	return ""


func begin() -> void:
	_world = ClientWorld.new(self)
	messages = GoMessages.new(self)
	api.unique_id = 0
	super()
	_client._simulate_link()
	_client._add_monitors("Afterimage client", {
		"Round trip (ms)": ["round_trip", 1000.0],
		"Delay (ms)": ["delay", 1000.0],
		"Loss (%)": ["loss", 100.0],
		"Received (kB a second)": ["bytes_per_second", 0.001],
		"Entities": ["entities", 1.0],
		"Corrections": ["corrections", 1.0],
	})


func close(reason: String) -> void:
	var world := _world
	var open_messages := messages
	_world = null
	messages = null
	_unresolved.clear()
	if world:
		world.close()
		api.unique_id = 0
	super(reason)
	if open_messages:
		open_messages.close()


func read_inputs() -> void:
	var read: Dictionary[InputType, bool] = {}
	for type in _owned:
		if not type.input:
			continue
		for entity: int in _owned[type]:
			var root := node_of(entity)
			if root and root.has_method(&"_network_input"):
				root.call(&"_network_input", type.input.live)
				read[type.input] = true
	for input in read:
		native.set_input(input.index, input.take_live())


func update(may_step: bool) -> void:
	var world := _world
	for type in _delegated:
		if _delegated[type]:
			native.store_selection(type.index, DELEGATED)
	if not native.update(may_step):
		_end(native.get_error())
		return
	if not unique_id:
		_welcome()
	for type in _owned:
		var any_new := world.take_spawned(type)
		if not world.has_any(type):
			continue
		# Finding the owned ones goes over them all. With a Godot server, a new owner is a change to a field.
		if native.apply(type.index) or any_new or _owned[type] or type.is_predicted or catalog.for_go:
			_update_selection(type, OWNED, _owned)
		_update_selection(type, DELEGATED, _delegated)
	if unique_id:
		_show(world)


func _show(world: ClientWorld) -> void:
	world.place_new()
	for converter: Converter in _unresolved.keys():
		if converter.resolve():
			_unresolved.erase(converter)
	if is_open and catalog.for_go:
		messages.receive()
	elif is_open:
		calls.receive_on_client(world)
	world.remove_despawned()
	world.draw_instances()
	if is_open and not _is_loaded and native.get_frame()["loaded"]:
		_is_loaded = true
		_client.loaded.emit()


func add_synchronizer(synchronizer: AfterimageSynchronizer) -> void:
	_world.add_synchronizer(synchronizer)


func remove_synchronizer(binding: Binding) -> void:
	_world.on_exit(binding)


func add_spawner(spawner: AfterimageSpawner) -> void:
	_world.add_spawner(spawner)


func resolve_later(converter: Converter) -> void:
	_unresolved[converter] = true


func get_remote_peers() -> PackedInt32Array:
	return [1] if unique_id else []


func set_authority(binding: Binding, _peer: int) -> void:
	push_error("Afterimage: only the server can hand over the authority for %s" % binding.root.name)


func teleport(binding: Binding) -> void:
	if _stepping:
		native.step_teleport(binding.entity)


func send_call(type: int, values: Dictionary, to: int, _from: int) -> bool:
	values["peer"] = to
	return native.client_send(type, values)


## The library says when this client's own ownership and authority begin. The fields tell only of other peers'.
func on_peers_changed(binding: Binding) -> void:
	if not is_instance_valid(binding.synchronizer):
		return
	var holds := _delegated[binding.type].has(binding.entity)
	var others_authority := 1 if binding.authority == unique_id else maxi(binding.authority, 1)
	var others_owner := 0 if binding.owner_id == unique_id else binding.owner_id
	binding.set_puppet(not holds)
	_world.set_drawn_each_frame(binding, not holds)
	binding.show_authority(unique_id if holds else others_authority)
	if is_instance_valid(binding.synchronizer):
		binding.synchronizer.owner_id = unique_id if _owned[binding.type].has(binding.entity) else others_owner


func _welcome() -> void:
	if catalog.for_go:
		unique_id = ID_WITH_GO if native.get_frame().get("connected") else 0
	else:
		for message: Dictionary in native.client_messages(catalog.messages[Calls.WELCOME]):
			unique_id = message["values"]["peer"]
	if unique_id:
		api.unique_id = unique_id
		api.peer_connected.emit(1)
		api.connected_to_server.emit()
		_client.connected.emit()


func _end(reason: String) -> void:
	if not is_open:
		return
	_client.stop()
	_client._error = reason
	if unique_id:
		api.peer_disconnected.emit(1)
		api.server_disconnected.emit()
		_client.disconnected.emit(reason)
	else:
		api.connection_failed.emit()
		_client.connection_failed.emit(reason)


func _update_selection(type: EntityType, selection: int, lists: Dictionary[EntityType, Array]) -> void:
	var before := lists[type]
	lists[type] = native.apply_selection(type.index, selection)
	if lists[type] == before:
		return
	for entity: int in before + lists[type]:
		if bindings.has(entity):
			on_peers_changed(bindings[entity])


func _step(tick: int, is_replay: bool) -> void:
	_stepping = true
	var world := _world
	var simulated: Dictionary[EntityType, Array] = {}
	for type in _predicted:
		simulated[type] = native.apply_selection(type.index, SIMULATED)
		var any_new := simulated[type].any(func(entity: int) -> bool: return not bindings.has(entity))
		if any_new and unique_id and is_open: # it is predicted from its first frame
			world.take_spawned(type)
			_update_selection(type, OWNED, _owned)
			world.place_new()
			native.apply_selection(type.index, SIMULATED)
	for type in simulated:
		for entity: int in simulated[type]:
			var binding: Binding = bindings.get(entity)
			if binding and binding.is_live():
				var input := type.input.for_step(native.step_input(type.input.index), tick, catalog.tick_length)
				input.is_replay = is_replay
				binding.step(input)
	for type in simulated:
		native.store_selection(type.index, SIMULATED)
	_stepping = false
