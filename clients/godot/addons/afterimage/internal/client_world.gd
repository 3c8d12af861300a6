extends RefCounted
## Gives a client's entities their nodes, and takes those away.
##
## An entity can come before its place in the tree, as when its spawner is in a level that is still loading. It then
## waits under its spawner's key, or its own path, and gets its latest state when that enters the tree.

const Binding := preload("binding.gd")
const Catalog := preload("catalog.gd")
const ClientSession := preload("client_session.gd")
const EntityType := preload("entity_type.gd")

const HIDDEN := &"_afterimage_hidden"
const INTERPOLATION := &"_afterimage_interpolation"

var _session: ClientSession
var _counts: Dictionary[EntityType, int] = {}
var _spawners: Dictionary[int, int] = {} # IDs, since they may be freed
var _multimeshes: Dictionary[EntityType, MultiMesh] = {}
## A Go server names no node, so a type that no spawner lists has one.
var _paths_in_go: Dictionary[EntityType, NodePath] = {}
var _to_place: Array[Binding] = []
var _waiting: Dictionary[Variant, Dictionary] = {}
## Those whose name or node belongs to an entity that is about to go.
var _blocked: Array[Binding] = []
var _despawned: Array[Array] = []


func _init(session: ClientSession) -> void:
	_session = session


func close() -> void:
	for binding: Binding in _session.bindings.values():
		if is_instance_valid(binding.synchronizer):
			set_drawn_each_frame(binding, false)
			if binding.spawner:
				binding.root.queue_free()
				binding.root.name = "Freed" # so that a next session can use the name at once
	for node: Node in _session.endpoint.get_tree().get_nodes_in_group(HIDDEN):
		if node.multiplayer == _session.api:
			_set_hidden(node, false)
	for multimesh: MultiMesh in _multimeshes.values():
		multimesh.visible_instance_count = 0
	for list: Array in [_to_place, _blocked, _despawned]:
		list.clear()
	_multimeshes.clear()
	_counts.clear()


func has_any(type: EntityType) -> bool:
	return _counts.get(type, 0) > 0


func add_spawner(spawner: AfterimageSpawner) -> void:
	var key := _session.key_of(spawner)
	_spawners[key] = spawner.get_instance_id()
	_stop_waiting(key)
	for type: EntityType in _session.catalog.types.values():
		if not type.scene or not spawner.scenes.has(type.scene):
			continue
		if spawner.multimesh:
			_multimeshes[type] = spawner.multimesh
		if _session.catalog.for_go:
			_spawners[_key_in_go(type)] = spawner.get_instance_id()
			_stop_waiting(_key_in_go(type))


func add_synchronizer(synchronizer: AfterimageSynchronizer) -> void:
	if synchronizer._binding:
		_session.index(synchronizer._binding)
		return
	var type := _session.catalog.type_of(synchronizer)
	if not type:
		return
	if synchronizer.hide_out_of_view and type.dimensions:
		_set_hidden(synchronizer.get_root(), true)
	var path := _session.api.root.get_path_to(synchronizer)
	if _session.catalog.for_go:
		_paths_in_go[type] = path
	_stop_waiting(type.name if _session.catalog.for_go else str(path))


## The binding keeps its node, which may only be changing parents.
func on_exit(binding: Binding) -> void:
	_session.unindex(binding)
	_wait(binding)


## Notes the entities that have just come and gone, and returns whether any have come.
func take_spawned(type: EntityType) -> bool:
	var spawned := [] if _multimeshes.has(type) else _session.native.take_spawned(type.index)
	for entity: int in spawned:
		var values := _session.native.get_values(type.index, entity)
		var binding := Binding.new(_session, type)
		binding.entity = entity
		binding.spawner = values.get("@spawner", _key_in_go(type) if type.scene else 0)
		binding.node_name = values.get("@node_name", "" if type.scene else type.name)
		binding.data = values.get("@data", binding.data)
		_session.bindings[entity] = binding
		_counts[type] = _counts.get(type, 0) + 1
		binding.is_removed = values.get("@is_removed", false)
		if not binding.is_removed:
			_to_place.append(binding)
	if has_any(type):
		var gone := _session.native.get_despawned(type.index)
		for entity: int in gone:
			_despawned.append([entity, gone[entity]])
	return not spawned.is_empty()


func place_new() -> void:
	while _to_place:
		var batch := _to_place
		_to_place = []
		for binding in batch:
			if _session.bindings.has(binding.entity) and not binding.is_live():
				_place(binding)


## An entity that was removed before this client saw it gets a node only if a call was meant for it.
func place_for_call(binding: Binding) -> void:
	if binding.is_removed and not binding.synchronizer:
		_place(binding)


func end_calls(binding: Binding, marks: int) -> void:
	binding.ended_call_types += 1
	if binding.ended_call_types == marks:
		_despawned.append([binding.entity, true])


func remove_despawned() -> void:
	if _despawned.is_empty():
		return
	var batch := _despawned
	_despawned = []
	for gone in batch:
		var binding: Binding = _session.bindings.get(gone[0])
		var destroyed: bool = gone[1]
		if binding:
			_remove(binding, destroyed)
	_to_place.append_array(_blocked)
	_blocked.clear()
	place_new()


func draw_instances() -> void:
	for type in _multimeshes:
		var multimesh := _multimeshes[type]
		var rows := 2 if multimesh.transform_format == MultiMesh.TRANSFORM_2D else 3
		var stride := 4 * (rows + int(multimesh.use_colors) + int(multimesh.use_custom_data))
		var buffer := _session.native.get_instances(type.index, rows, multimesh.use_colors, stride)
		@warning_ignore("integer_division")
		var count := buffer.size() / stride
		if count > multimesh.instance_count:
			multimesh.visible_instance_count = 0
			multimesh.instance_count = maxi(count, ceili(1.25 * multimesh.instance_count))
		if count > 0:
			buffer.resize(multimesh.instance_count * stride)
			multimesh.buffer = buffer
		multimesh.visible_instance_count = count


## Godot's physics interpolation would fight a node that is moved in every frame.
func set_drawn_each_frame(binding: Binding, each_frame: bool) -> void:
	var root := binding.root
	if not binding.type.dimensions or each_frame == root.has_meta(INTERPOLATION):
		return
	if each_frame:
		root.set_meta(INTERPOLATION, root.physics_interpolation_mode)
		root.physics_interpolation_mode = Node.PHYSICS_INTERPOLATION_MODE_OFF
	else:
		root.physics_interpolation_mode = root.get_meta(INTERPOLATION)
		root.remove_meta(INTERPOLATION)


## A Go server names no spawner, so its entities go to one that lists their scene.
static func _key_in_go(type: EntityType) -> int:
	return -1 - type.index


static func _key_of(binding: Binding) -> Variant:
	if binding.spawner:
		return binding.spawner
	return binding.node_name


static func _set_hidden(root: Node, hidden: bool) -> void:
	if hidden and root.get(&"visible"):
		root.add_to_group(HIDDEN)
		root.set(&"visible", false)
	elif not hidden and root.is_in_group(HIDDEN):
		root.remove_from_group(HIDDEN)
		root.set(&"visible", true)


func _spawner_of(binding: Binding) -> AfterimageSpawner:
	return instance_from_id(_spawners[binding.spawner]) if _spawners.has(binding.spawner) else null


func _wait(binding: Binding) -> void:
	var others: Dictionary = _waiting.get_or_add(_key_of(binding), {})
	others[binding] = true


func _stop_waiting(key: Variant) -> void:
	for binding: Binding in _waiting.get(key, {}):
		_to_place.append(binding)
	_waiting.erase(key)


func _place(binding: Binding) -> void:
	binding.detach()
	if binding.spawner:
		_instantiate(binding)
		return
	var path: NodePath = _paths_in_go.get(binding.type, NodePath(binding.node_name))
	var synchronizer := _session.api.root.get_node_or_null(path) as AfterimageSynchronizer
	if not synchronizer or _session.catalog.type_of(synchronizer) != binding.type:
		_wait(binding)
	elif synchronizer._binding:
		_blocked.append(binding)
	else:
		_set_hidden(synchronizer.get_root(), false)
		_bind(binding, synchronizer)
		synchronizer.entered_view.emit()


func _instantiate(binding: Binding) -> void:
	var spawner := _spawner_of(binding)
	if not spawner or not spawner._parent or not binding.type.scene:
		_wait(binding)
		return
	if binding.node_name and _session.by_root.has(spawner._parent.get_node_or_null(binding.node_name)):
		_blocked.append(binding)
		return
	var root := _make_root(binding, spawner)
	if not root:
		return
	var synchronizer := Catalog.require_primary(root)
	if binding.node_name:
		root.name = binding.node_name
	if binding.type.has_global_fields: # which can be set only in the tree
		synchronizer.tree_entered.connect(_bind.bind(binding, synchronizer), CONNECT_ONE_SHOT)
	else:
		_bind(binding, synchronizer)
	spawner._parent.add_child(root)
	synchronizer.entered_view.emit()
	spawner.spawned.emit(root)


func _make_root(binding: Binding, spawner: AfterimageSpawner) -> Node:
	if binding.data.is_empty():
		return binding.type.scene.instantiate()
	var root: Node = spawner.spawn_function.call(bytes_to_var(binding.data)) if spawner.spawn_function.is_valid() else null
	if root and root.scene_file_path == binding.type.scene.resource_path:
		return root
	push_error("Afterimage: %s needs a spawn function that returns %s" % [spawner.name, binding.type.scene.resource_path])
	if root:
		root.free()
	return null


func _bind(binding: Binding, synchronizer: AfterimageSynchronizer) -> void:
	var targets := binding.attach(synchronizer)
	_set_hidden(binding.root, false)
	_session.index(binding)
	_session.native.bind(binding.type.index, binding.entity, targets)
	_session.on_peers_changed(binding)


func _remove(binding: Binding, destroyed: bool) -> void:
	var synchronizer := binding.synchronizer if is_instance_valid(binding.synchronizer) else null
	var root := binding.root if synchronizer else null
	var others: Dictionary = _waiting.get(_key_of(binding), {})
	others.erase(binding)
	if others.is_empty():
		_waiting.erase(_key_of(binding))
	if synchronizer:
		set_drawn_each_frame(binding, false)
		_session.unindex(binding)
	binding.detach()
	_session.bindings.erase(binding.entity)
	_session.native.forget(binding.type.index, binding.entity)
	_counts[binding.type] -= 1
	if not synchronizer:
		return
	synchronizer._destroyed = destroyed
	synchronizer.exited_view.emit()
	if not binding.spawner:
		_set_hidden(root, synchronizer.hide_out_of_view and binding.type.dimensions > 0)
		Binding.forget_peers(synchronizer)
		return
	var spawner := _spawner_of(binding)
	if spawner:
		spawner.despawned.emit(root)
	if root.get_parent():
		root.get_parent().remove_child(root)
	root.queue_free()
