@tool
extends RefCounted
## Finds the mistakes in a synchronizer, and the properties that it could have. It works in the editor, without Go.

const Field := preload("field.gd")

const COMMON: Array[String] = [
	"position", "rotation", "scale", "velocity", "linear_velocity", "angular_velocity", "visible", "modulate"
]
const MOST_CANDIDATES := 500


## Returns what keeps a synchronizer from working.
static func get_problems(synchronizer: AfterimageSynchronizer) -> PackedStringArray:
	var root := synchronizer.get_root()
	if not root:
		return ["The root path leads to no node."]
	var problems := PackedStringArray()
	for field in Field.list(synchronizer):
		if field.problem:
			problems.append("%s: %s." % [field.name, field.problem])
	var script: Script = root.get_script()
	for name in synchronizer.signals:
		if not root.has_signal(name) and not (script and script.has_script_signal(name)):
			problems.append("The root has no signal %s." % name)
	for path in synchronizer.hitboxes:
		var hitbox := synchronizer.get_node_or_null(path)
		if not (hitbox is CollisionShape2D or hitbox is CollisionShape3D) or not hitbox.get(&"shape"):
			problems.append("The hitbox %s must be a CollisionShape2D or CollisionShape3D that has a shape." % path)
	if synchronizer.input_script and not _is_input(synchronizer.input_script):
		problems.append("The input script must extend AfterimageInput.")
	if synchronizer.input_script and not _has_function(root, "_network_step") and not _has_function(root, "_network_input"):
		problems.append("There is an input script, so the root needs _network_input(input) and _network_step(input).")
	return problems


## Returns the problems, and what is most likely not meant.
static func get_warnings(synchronizer: AfterimageSynchronizer) -> PackedStringArray:
	var warnings := get_problems(synchronizer)
	var root := synchronizer.get_root()
	if not root:
		return warnings
	if synchronizer.properties.has(null):
		warnings.append("One of the properties is empty.")
	var paths: Array[NodePath] = []
	for property in synchronizer.properties:
		if property and paths.has(property.get_full_path()):
			warnings.append("%s is listed twice." % property.path)
		elif property:
			paths.append(property.get_full_path())
	var stepped := func(other: Node) -> bool: return other.get(&"input_script") != null
	if _has_function(root, "_network_step") and not (root.get_children() + [synchronizer]).any(stepped):
		warnings.append("The root has _network_step, which runs only if there is an input script.")
	if synchronizer.input_script and synchronizer.predicted and (root is RigidBody2D or root is RigidBody3D):
		warnings.append("Godot cannot replay a rigid body. Turn prediction off, or use a CharacterBody.")
	if Field.list(synchronizer).is_empty() and synchronizer.signals.is_empty():
		warnings.append("Nothing is replicated. Pick a property.")
	return warnings


## Returns the paths that the inspector offers: script variables and the usual properties, of the root and below it.
static func get_candidates(synchronizer: AfterimageSynchronizer) -> PackedStringArray:
	var root := synchronizer.get_root()
	var candidates := PackedStringArray()
	if not root:
		return candidates
	var picked := synchronizer.get_picked_properties().filter(is_instance_valid).map(
		func(property: AfterimageProperty) -> NodePath: return property.get_full_path()
	)
	for node: Node in [root] + root.find_children("*"):
		if node is AfterimageSynchronizer or candidates.size() > MOST_CANDIDATES:
			continue
		var names := COMMON.filter(func(name: String) -> bool: return name in node)
		var script: Script = node.get_script()
		for info: Dictionary in script.get_script_property_list() if script else []:
			var usage: int = info["usage"]
			if usage & PROPERTY_USAGE_SCRIPT_VARIABLE and info["type"] != TYPE_OBJECT:
				names.append(info["name"])
		for name: String in names:
			var path := name if node == root else "%s:%s" % [root.get_path_to(node), name]
			if not picked.has(AfterimageProperty.of(path).get_full_path()):
				candidates.append(path)
	return candidates


static func _is_input(script: Script) -> bool:
	return script != null and (script.get_global_name() == &"AfterimageInput" or _is_input(script.get_base_script()))


static func _has_function(node: Node, name: String) -> bool:
	var script: Script = node.get_script()
	return script != null and script.get_script_method_list().any(func(info: Dictionary) -> bool: return info["name"] == name)
