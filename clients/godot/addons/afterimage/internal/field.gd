@tool
extends RefCounted
## One field of an entity type: which property it is, and how that travels.

## How a property's value becomes one that a record holds. See converter.gd.
enum Conversion { NONE, COLOR, NODE, GLOBAL_QUATERNION, BYTES, CONTAINER }
## The roles of the C interface.
enum Role { NONE, POSITION, VELOCITY, ORIENTATION, PARENT, PRESS }

const Field := preload("field.gd")

const TYPES: Dictionary[int, String] = {
	TYPE_BOOL: "bool",
	TYPE_INT: "int64",
	TYPE_FLOAT: "float64",
	TYPE_VECTOR2: "vec2",
	TYPE_VECTOR3: "vec3",
	TYPE_VECTOR4: "vec4",
	TYPE_QUATERNION: "quat",
	TYPE_COLOR: "vec4",
	TYPE_STRING: "string",
	TYPE_STRING_NAME: "string",
	TYPE_NODE_PATH: "string",
	TYPE_PACKED_BYTE_ARRAY: "bytes",
	TYPE_OBJECT: "entity",
}
const FLOATS: Array[String] = ["float64", "vec2", "vec3", "vec4", "quat"]
const ROLE_OPTIONS: Array[String] = ["", "position", "velocity", "orientation"]
const AUDIENCE_OPTIONS: Array[String] = ["", "owner", "others", "team"]
const DELIVERY_OPTIONS: Array[String] = ["", "spawn", "reliable"]
const ANGLE_STEP := TAU / 4096

## A transform travels in parts, and a 3D rotation as a quaternion, since Euler angles blend badly.
const PARTS_3D: Dictionary[String, Array] = {
	"transform": ["position", "quaternion", "scale"],
	"basis": ["quaternion", "scale"],
	"rotation": ["quaternion"],
	"rotation_degrees": ["quaternion"],
	"global_transform": ["global_position", "global_basis", "scale"],
	"global_rotation": ["global_basis"],
	"global_rotation_degrees": ["global_basis"],
	"transform:origin": ["position"],
	"global_transform:origin": ["global_position"],
	"rotation_degrees:x": ["rotation:x"],
	"rotation_degrees:y": ["rotation:y"],
	"rotation_degrees:z": ["rotation:z"],
}
const PARTS_2D: Dictionary[String, Array] = {
	"transform": ["position", "rotation", "scale"],
	"rotation_degrees": ["rotation"],
	"global_transform": ["global_position", "global_rotation", "scale"],
	"global_rotation_degrees": ["global_rotation"],
	"transform:origin": ["position"],
	"global_transform:origin": ["global_position"],
}
const TRANSFORM_PARTS: Array[String] = [
	"position", "quaternion", "rotation", "scale", "global_position", "global_basis", "global_rotation"
]

var name: String
var node_path: NodePath
## As in "rotation:y".
var property: String
var settings: AfterimageProperty
var type: String
var conversion := Conversion.NONE
var role := Role.NONE
## "Node2D" or "Node3D" for a part of a transform, and otherwise empty.
var transform_class := ""
## Why the property cannot travel, or empty.
var problem := ""

var _default_step := 0.0
var _is_angle := false


## Returns the fields of a synchronizer, with those that have a problem.
static func list(synchronizer: AfterimageSynchronizer) -> Array[Field]:
	var root := synchronizer.get_root()
	var by_name: Dictionary[String, Field] = {}
	for picked in _with_defaults(synchronizer):
		var path := picked.get_full_path()
		var target := root.get_node_or_null(NodePath(path.get_concatenated_names()))
		var whole := String(path.get_concatenated_subnames())
		var parts := PARTS_3D if target is Node3D else PARTS_2D
		for part: String in parts.get(whole, [whole]) if target is Node3D or target is Node2D else [whole]:
			var field := Field.new(picked, root, target, part)
			if not by_name.has(field.name):
				by_name[field.name] = field
	var fields: Array[Field] = by_name.values()
	_assign_roles(fields, root)
	return fields


static func _with_defaults(synchronizer: AfterimageSynchronizer) -> Array[AfterimageProperty]:
	var root := synchronizer.get_root()
	var picked: Array[AfterimageProperty] = synchronizer.get_picked_properties().filter(is_instance_valid)
	var defaults: Array[String] = []
	var is_stepped_body := synchronizer.input_script != null and (root is CharacterBody2D or root is CharacterBody3D)
	if picked.is_empty() and not synchronizer.replication_config and (root is Node2D or root is Node3D):
		defaults = ["position", "rotation"]
	if is_stepped_body:
		defaults.append("velocity")
		if not picked.any(func(p: AfterimageProperty) -> bool: return _places_root(p.get_full_path())):
			defaults.append("position")
	for path in defaults:
		var added := AfterimageProperty.of(path)
		added.set_meta(&"default", true)
		added.audience = AfterimageProperty.Audience.OWNER if path == "velocity" else added.audience
		picked.append(added)
	return picked


static func _places_root(path: NodePath) -> bool:
	return str(path).trim_prefix(".:").trim_prefix("global_").trim_suffix(":origin") in ["position", "transform"]


static func _assign_roles(fields: Array[Field], root: Node) -> void:
	var is_body := root is CharacterBody2D or root is CharacterBody3D
	var wanted: Dictionary[Role, Array] = {
		Role.POSITION: ["position", "global_position"],
		Role.VELOCITY: ["velocity"] if is_body else ["linear_velocity"],
		Role.ORIENTATION: ["quaternion", "rotation", "rotation:y", "global_basis", "global_rotation"],
	}
	for wanted_role in wanted:
		for field in fields:
			if field.name in wanted[wanted_role] and field._can_have_role() and (root is Node2D or root is Node3D):
				field.role = wanted_role
				break
		if not fields.any(func(field: Field) -> bool: return field.role == Role.POSITION):
			return # the other roles need it


func _init(picked: AfterimageProperty, root: Node, target: Node, part: String) -> void:
	settings = picked
	property = part
	node_path = root.get_path_to(target) if target else NodePath(picked.get_full_path().get_concatenated_names())
	name = part if target == root else "%s:%s" % [node_path, part]
	var info := _find_info(target, part.get_slice(":", 0)) if target else {}
	if info.is_empty():
		problem = "there is no such property" if target else "there is no such node"
		return
	var value_type: int = typeof(target.get_indexed(part)) if part.contains(":") else info["type"]
	_choose_type(target, value_type, info)
	if part.contains(":") and value_type == TYPE_NIL and info["type"] != TYPE_NIL and not Engine.is_editor_hint():
		problem = "there is no such property"
	problem = problem if problem else _check_settings()


## Returns whether it was added for want of a choice, so that a Go server may lack it.
func is_default() -> bool:
	return settings.has_meta(&"default")


func is_updated() -> bool:
	return settings.delivery != AfterimageProperty.Delivery.SPAWN_ONLY


func get_max_bytes() -> int:
	return settings.max_bytes if settings.max_bytes > 0 else 255 if type == "string" else 16384


## Returns its entry in a description.
func describe(teleport_speed: float) -> Dictionary:
	var options: Array[String] = [
		ROLE_OPTIONS[role], AUDIENCE_OPTIONS[settings.audience], DELIVERY_OPTIONS[settings.delivery], _get_rounding()
	]
	if type in FLOATS and (settings.smoothing == AfterimageProperty.Smoothing.SNAP or options.has("reliable")):
		options.append("snap")
	if role == Role.POSITION and teleport_speed > 0:
		options.append("teleport=%s" % teleport_speed)
	if not settings.predicted and role in [Role.NONE, Role.VELOCITY]:
		options.append("unpredicted")
	elif settings.threshold > 0 and type in FLOATS:
		options.append("threshold=%s" % settings.threshold)
	return {"name": name, "type": type, "net": ",".join(options.filter(func(o: String) -> bool: return o != ""))}


## In the editor, a node lists only the variables that its script exports.
static func _find_info(target: Node, wanted: String) -> Dictionary:
	var script: Script = target.get_script()
	for info: Dictionary in (script.get_script_property_list() if script else []) + target.get_property_list():
		var usage: int = info["usage"]
		if info["name"] == wanted and not usage & (PROPERTY_USAGE_GROUP | PROPERTY_USAGE_SUBGROUP | PROPERTY_USAGE_CATEGORY):
			return info
	return {}


func _choose_type(target: Node, value_type: int, info: Dictionary) -> void:
	var head := property.get_slice(":", 0)
	var native_class: StringName = info["class_name"]
	if head in TRANSFORM_PARTS and (target is Node2D or target is Node3D):
		transform_class = "Node3D" if target is Node3D else "Node2D"
	type = TYPES.get(value_type, "bytes")
	if transform_class and property == "global_basis":
		type = "quat"
		conversion = Conversion.GLOBAL_QUATERNION
	elif value_type == TYPE_COLOR:
		conversion = Conversion.COLOR
		_default_step = 1.0 / 256
	elif value_type == TYPE_OBJECT:
		conversion = Conversion.NODE
		var is_engines := ClassDB.class_exists(native_class) and not ClassDB.is_parent_class(native_class, &"Node")
		if is_engines or info["hint"] == PROPERTY_HINT_RESOURCE_TYPE or property.contains(":"):
			problem = "of all objects, only a node with a synchronizer can travel"
	elif value_type in [TYPE_CALLABLE, TYPE_SIGNAL, TYPE_RID]:
		problem = "a %s means nothing on another machine" % type_string(value_type)
	elif not TYPES.has(value_type):
		conversion = Conversion.BYTES

	var is_rotation := not transform_class.is_empty() and head.ends_with("rotation")
	_is_angle = type == "float64" and (is_rotation or settings.smoothing == AfterimageProperty.Smoothing.ANGLE)
	if _is_angle or type == "quat":
		_default_step = ANGLE_STEP
	elif head in ["position", "global_position", "velocity", "linear_velocity"]:
		_default_step = 0.01 if target is Node3D else 0.1 if target is CanvasItem else 0.0
	elif transform_class:
		_default_step = 0.001


func _check_settings() -> String:
	var has_range := settings.minimum != settings.maximum
	if settings.minimum > settings.maximum:
		return "its minimum is above its maximum"
	if has_range and (_is_angle or type == "quat" or not (type in FLOATS or type == "int64")):
		return "a range is for a number or a vector, and not for a rotation"
	if settings.smoothing == AfterimageProperty.Smoothing.ANGLE and not _is_angle:
		return "only a float can be smoothed as an angle"
	if settings.delivery == AfterimageProperty.Delivery.EVERY_CHANGE and type not in ["bool", "int64", "float64"]:
		return "only a bool, an int or a float can have every change delivered"
	if conversion == Conversion.NODE and not is_updated():
		return "a node comes and goes from view, so it cannot be sent only at the spawn"
	return ""


func _can_have_role() -> bool:
	return (
		not problem
		and settings.audience == AfterimageProperty.Audience.EVERYONE
		and settings.smoothing != AfterimageProperty.Smoothing.SNAP
		and settings.delivery == AfterimageProperty.Delivery.LATEST
	)


func _get_rounding() -> String:
	var has_range := settings.minimum != settings.maximum
	var step := settings.step if settings.step > 0 else _default_step
	if type == "string" or type == "bytes":
		return "len=%d" % get_max_bytes()
	if type == "int64" and has_range:
		return "min=%d,max=%d" % [floori(settings.minimum), ceili(settings.maximum)]
	if type not in FLOATS or settings.exact:
		return "angle" if _is_angle else ""
	if _is_angle or type == "quat":
		return "%sbits=%d" % ["angle," if _is_angle else "", clampi(ceili(log(TAU / step) / log(2) - 0.001), 2, 30)]
	if has_range:
		return "min=%s,max=%s,%s" % [settings.minimum, settings.maximum, "step=%s" % step if step else "bits=16"]
	return "step=%s" % step if step else ""
