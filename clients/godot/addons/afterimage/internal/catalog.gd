extends RefCounted
## Finds every kind of synchronizer that a branch has or may spawn, and makes the schema of them. Both ends do so from
## their own scenes, and the library matches the two by name.

## The uses of the C interface.
enum Use { ENTITY, INPUT, MESSAGE, REQUEST, REPLY }

const Calls := preload("calls.gd")
const Checks := preload("checks.gd")
const EntityType := preload("entity_type.gd")
const Field := preload("field.gd")
const InputType := preload("input_type.gd")
const Names := preload("names.gd")

## Whether the schema is a Go server's.
var for_go := false
var types: Dictionary[String, EntityType] = {}
var inputs: Dictionary[Script, InputType] = {}
## The index of each message type and request type.
var messages: Dictionary[String, int] = {}
var requests: Dictionary[String, int] = {}
var tick_length := 0.0

var _seen_scenes: Dictionary[PackedScene, EntityType] = {}
var _settings: Dictionary[EntityType, Array] = {}
var _saved_paths: Dictionary[String, Dictionary] = {}
var _problems := PackedStringArray()


## Returns the synchronizer that stands for a node: of those whose root it is, the first that has its position.
static func get_primary(node: Node) -> AfterimageSynchronizer:
	var found := get_synchronizers(node).filter(func(s: AfterimageSynchronizer) -> bool: return s.get_root() == node)
	if found.size() > 1:
		for synchronizer: AfterimageSynchronizer in found:
			if Field.list(synchronizer).any(func(field: Field) -> bool: return field.role == Field.Role.POSITION):
				return synchronizer
	return found[0] if found else null


## A spawned scene needs an entity, so one that has no synchronizer gets one that replicates nothing.
static func require_primary(node: Node) -> AfterimageSynchronizer:
	var synchronizer := get_primary(node)
	if not synchronizer:
		synchronizer = AfterimageSynchronizer.new()
		synchronizer.name = "AfterimageSynchronizer"
		synchronizer.replication_config = SceneReplicationConfig.new()
		node.add_child(synchronizer, true, Node.INTERNAL_MODE_BACK)
		synchronizer.owner = node
	return synchronizer


static func get_synchronizers(branch: Node) -> Array[Node]:
	var found := branch.find_children("*", "AfterimageSynchronizer", true, false)
	if branch is AfterimageSynchronizer:
		found.push_front(branch)
	return found


## Returns what went wrong, or "". go_schema is the text of a Go server's, or empty.
func open(native: AfterimageNative, endpoint: AfterimageEndpoint, root: Node, go_schema: String) -> String:
	for_go = not go_schema.is_empty()
	_search(root)
	for scene in endpoint.later_scenes:
		_search_scene(scene, false)
	_add_input_problems()
	if _problems.is_empty() and not native.open(go_schema if for_go else JSON.stringify(_describe(endpoint), "", false), for_go):
		_problems.append(native.get_error())
	if _problems.is_empty():
		_match(native, endpoint is AfterimageServer)
		_add_input_problems()
	return "; ".join(_problems)


func type_of(synchronizer: AfterimageSynchronizer) -> EntityType:
	return types.get(Names.of_type(synchronizer, for_go))


## Returns whether a node is in its owner's scene file, so that whoever loads that has it too.
func is_saved_in_its_scene(node: Node) -> bool:
	var file := node.owner.scene_file_path if node.owner else ""
	if file and not _saved_paths.has(file):
		var scene: PackedScene = load(file)
		var state := scene.get_state() if scene else null
		_saved_paths[file] = {}
		while state:
			for i in state.get_node_count():
				_saved_paths[file][str(state.get_node_path(i)).trim_prefix("./")] = true
			state = state.get_base_scene_state()
	return not file.is_empty() and _saved_paths[file].has(str(node.owner.get_path_to(node)))


func _add_input_problems() -> void:
	for input: InputType in inputs.values():
		_problems.append_array(input.problems)


func _search(branch: Node) -> void:
	var placed: Dictionary[Node, EntityType] = {}
	var added: Dictionary[AfterimageSynchronizer, EntityType] = {}
	for synchronizer: AfterimageSynchronizer in get_synchronizers(branch):
		var type := _add(synchronizer)
		if type:
			added[synchronizer] = type
		if type and type.dimensions and not placed.has(synchronizer.get_root()):
			placed[synchronizer.get_root()] = type
	for synchronizer in added:
		var above := synchronizer.get_root()
		while above and placed.get(above, added[synchronizer]) == added[synchronizer]:
			above = above.get_parent()
		if above:
			added[synchronizer].parent_dimensions = placed[above].dimensions
	for spawner: AfterimageSpawner in branch.find_children("*", "AfterimageSpawner", true, false):
		var above := spawner.get_node_or_null(spawner.spawn_path)
		while above and not placed.has(above):
			above = above.get_parent()
		for scene in spawner.scenes:
			var type := _search_scene(scene, true)
			if type and spawner.multimesh:
				type.is_instanced = true
			if type and above:
				type.parent_dimensions = placed[above].dimensions


## Returns the type of a scene that is spawned.
func _search_scene(scene: PackedScene, is_spawned: bool) -> EntityType:
	if not scene or _seen_scenes.has(scene):
		return _seen_scenes.get(scene) if scene else null
	var instance := scene.instantiate()
	var primary := require_primary(instance) if is_spawned else null
	if is_spawned:
		_seen_scenes[scene] = null # for now, since it may spawn itself
	_search(instance)
	var type := type_of(primary) if primary else null
	if type and type.scene and type.scene != scene:
		_problems.append("%s and %s are both the type %s" % [scene.resource_path, type.scene.resource_path, type.name])
	elif type:
		type.scene = scene
		_seen_scenes[scene] = type
	instance.free()
	return type


func _add(synchronizer: AfterimageSynchronizer) -> EntityType:
	var name := Names.of_type(synchronizer, for_go)
	var known: EntityType = types.get(name)
	if known and _settings[known] == _settings_of(synchronizer):
		return known
	var problems := Checks.get_problems(synchronizer)
	for problem in problems:
		_problems.append("%s: %s" % [name, problem.trim_suffix(".")])
	if problems:
		return null
	var script := synchronizer.input_script
	if script and not inputs.has(script):
		inputs[script] = InputType.new(script, for_go)
	var type := EntityType.new(name, synchronizer, inputs[script] if script else null)
	if not known:
		_settings[type] = _settings_of(synchronizer)
		types[name] = type
		return type
	type.parent_dimensions = known.parent_dimensions
	if known.describe() != type.describe() or known.input != type.input:
		_problems.append("two synchronizers of the type %s differ; give %s a type name of its own" % [name, synchronizer.name])
	return known


## Instances of a scene share its resources, so a level of thousands is spared reading each one's properties.
static func _settings_of(s: AfterimageSynchronizer) -> Array:
	var root := s.get_root()
	var kind: Array = [root.get_class(), root.get_script()] if root else []
	return kind + [s.properties, s.replication_config, s.input_script, s.predicted, s.smoothing, s.teleport_speed, s.view_radius]


func _describe(endpoint: AfterimageEndpoint) -> Dictionary:
	var project: String = ProjectSettings.get_setting("application/config/name", "")
	var by_name := func(a: Dictionary, b: Dictionary) -> bool: return a["name"] < b["name"]
	var entities := types.values().map(func(type: EntityType) -> Dictionary: return type.describe())
	var described_inputs := inputs.values().map(func(input: InputType) -> Dictionary: return input.describe())
	entities.sort_custom(by_name)
	described_inputs.sort_custom(by_name)
	return {
		"name": endpoint.game_name if endpoint.game_name else project,
		"tickRate": Engine.physics_ticks_per_second,
		"version": endpoint.version,
		"entities": entities,
		"inputs": described_inputs,
		"messages": Calls.describe(),
	}


func _match(native: AfterimageNative, is_server: bool) -> void:
	var listed := native.get_types()
	tick_length = 1.0 / native.get_tick_rate()
	for index in listed.size():
		var name: String = listed[index]["name"]
		var roles: Dictionary = listed[index]["roles"]
		var zeros: Dictionary = listed[index]["zeros"]
		match listed[index]["use"]:
			Use.ENTITY when types.has(name):
				_problems.append_array(types[name].match_fields(index, roles, zeros, for_go))
				types[name].configure(native, is_server)
			Use.INPUT:
				for input: InputType in inputs.values():
					if input.name == name:
						input.match_fields(index, roles)
			Use.MESSAGE:
				messages[name] = index
			Use.REQUEST:
				requests[name] = index
	for type: EntityType in types.values():
		if type.index < 0 or type.input and type.input.index < 0:
			_problems.append("the server's schema has no type %s" % (type.name if type.index < 0 else type.input.name))
		elif type.is_predicted and native.get_tick_rate() != Engine.physics_ticks_per_second:
			_problems.append("to predict %s, set the physics ticks a second to the server's %d" % [type.name, native.get_tick_rate()])
