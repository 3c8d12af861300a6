extends RefCounted
## Stands between a column and a property whose type no record holds. The column reads and writes value.

const Field := preload("field.gd")
const Session := preload("session.gd")

var value: Variant:
	get = _read, set = _write

var _session: Session
var _field: Field
var _target: Node
var _property: NodePath
## The entity that a property of a node's type names.
var _entity := 0
## What stays if the target is freed.
var _last_read: Variant


func _init(session: Session, field: Field, target: Node) -> void:
	_session = session
	_field = field
	_target = target
	_property = field.property


## Gives the property its entity's node, and returns whether that is in the tree yet.
func resolve() -> bool:
	var node := _session.node_of(_entity)
	if is_instance_valid(_target):
		_target.set_indexed(_property, node)
	return node != null or _entity == 0


func _read() -> Variant:
	if is_instance_valid(_target):
		_last_read = _convert(_target.get_indexed(_property))
	return _last_read


func _convert(held: Variant) -> Variant:
	match _field.conversion:
		Field.Conversion.COLOR:
			var color: Color = held if held is Color else Color()
			return Vector4(color.r, color.g, color.b, color.a)
		Field.Conversion.GLOBAL_QUATERNION:
			var basis: Basis = held if held is Basis else Basis()
			return basis.get_rotation_quaternion()
		Field.Conversion.NODE:
			var node: Node = held if is_instance_valid(held) and held is Node else null
			return _session.entity_of_node(node)
		Field.Conversion.BYTES:
			return var_to_bytes(held)
	return held


func _write(given: Variant) -> void:
	if not is_instance_valid(_target):
		return
	var held: Variant = _target.get_indexed(_property)
	match _field.conversion:
		Field.Conversion.NODE:
			_entity = given
			if not resolve():
				_session.resolve_later(self)
			return
		Field.Conversion.COLOR:
			var parts: Vector4 = given
			given = Color(parts.x, parts.y, parts.z, parts.w)
		Field.Conversion.GLOBAL_QUATERNION:
			var turn: Quaternion = given
			var basis: Basis = held
			given = Basis(turn.normalized() if turn.length_squared() > 0 else Quaternion()).scaled_local(basis.get_scale())
		Field.Conversion.BYTES:
			var bytes: PackedByteArray = given
			given = bytes_to_var(bytes) if bytes else _zero_like(held)
	_target.set_indexed(_property, _typed_like(held, given))


## What a client that is outside the property's audience gets.
static func _zero_like(held: Variant) -> Variant:
	return type_convert(null, typeof(held))


## A typed array or dictionary takes only one of its own type.
static func _typed_like(held: Variant, given: Variant) -> Variant:
	if held is Array and given is Array:
		var array: Array = held
		var elements: Array = given
		array = array.duplicate()
		array.assign(elements)
		return array
	if held is Dictionary and given is Dictionary:
		var dictionary: Dictionary = held
		var entries: Dictionary = given
		dictionary = dictionary.duplicate()
		dictionary.assign(entries)
		return dictionary
	return given
