extends RefCounted
## The synchronizers of one scene, as a type of the schema.

const Field := preload("field.gd")
const InputType := preload("input_type.gd")
const Names := preload("names.gd")

const SMOOTHINGS: Array[String] = ["extrapolate", "interpolate", "snap"]
## Fields that the addon needs for itself. Each is a property of the entity's binding.
const OWN_FIELDS: Array[Dictionary] = [
	{"name": "@spawner", "type": "uint32", "net": "spawn"},
	{"name": "@node_name", "type": "string", "net": "spawn,len=1024"},
	{"name": "@data", "type": "bytes", "net": "spawn,len=65536"},
	{"name": "@is_removed", "type": "bool", "net": "unpredicted"},
	{"name": "@owner_id", "type": "int32", "net": "min=0,max=1000000000,unpredicted"},
	{"name": "@authority", "type": "int32", "net": "min=1,max=1000000000,unpredicted"},
]
const CONTACT := "@contact"

var name: String
var index := -1
var fields: Array[Field]
var input: InputType
var is_predicted: bool
var is_body: bool
## The scene whose root it is for, if a spawner lists that.
var scene: PackedScene
## 2 or 3 if it has a position, and otherwise 0.
var dimensions := 0
## The same, of a node that it may be nested in. It is then seen wherever that node is.
var parent_dimensions := 0
## For each of the record's fields: a Field, the name of one of the addon's own, or null.
var columns := []
var has_global_fields := false
## Whether clients draw it as a MultiMesh.
var is_instanced := false

var _head: Dictionary
var _teleport_speed: float


func _init(type_name: String, synchronizer: AfterimageSynchronizer, input_type: InputType) -> void:
	var root := synchronizer.get_root()
	name = type_name
	fields = Field.list(synchronizer)
	input = input_type
	is_predicted = input != null and synchronizer.predicted and root.has_method(&"_network_step")
	is_body = is_predicted and (root is CharacterBody2D or root is CharacterBody3D)
	_teleport_speed = synchronizer.teleport_speed
	_head = {
		"name": name,
		"smoothing": SMOOTHINGS[synchronizer.smoothing],
		"prediction": "owner" if is_predicted else "",
		"viewRadius": synchronizer.view_radius,
	}
	for field in fields:
		has_global_fields = has_global_fields or field.property.begins_with("global_")
		if field.role == Field.Role.POSITION:
			dimensions = 3 if root is Node3D else 2


func has_role(role: Field.Role) -> bool:
	return fields.any(func(field: Field) -> bool: return field.role == role)


func is_placed_globally() -> bool:
	return fields.any(func(f: Field) -> bool: return f.role == Field.Role.POSITION and f.property == "global_position")


func can_nest() -> bool:
	return parent_dimensions > 0 and dimensions in [0, parent_dimensions] and not is_placed_globally()


func describe() -> Dictionary:
	var described := []
	if can_nest():
		described.append({"name": "@parent_entity", "type": "entity", "net": "parent"})
	if can_nest() and not dimensions:
		described.append({"name": "@", "type": "vec%d" % parent_dimensions, "net": "position,step=1"})
	for field in fields:
		described.append(field.describe(_teleport_speed))
	if is_body:
		described.append({"name": CONTACT, "type": "vec3", "net": "owner,snap,step=0.1"})
	return _head.merged({"fields": described + OWN_FIELDS})


## Finds each property among the fields of the schema's type, and returns what does not fit.
func match_fields(type_index: int, roles: Dictionary, zeros: Dictionary, for_go: bool) -> PackedStringArray:
	var problems := PackedStringArray()
	var matched: Dictionary[String, Field] = {}
	index = type_index
	for field in fields:
		var found := _find_in_go(field, roles) if for_go else field.name
		if for_go and found:
			_adapt_to_go(field, zeros[found])
		if found:
			matched[found] = field
		elif not field.is_default():
			problems.append("the server's %s has no field for %s" % [name, field.name])
	for field_name: String in roles:
		columns.append(field_name if field_name.length() > 1 and field_name.begins_with("@") else matched.get(field_name))
	is_body = is_body and not for_go
	return problems


## A server polls what is sent only at a spawn too, since a later viewer gets its value of then.
func configure(native: AfterimageNative, is_server: bool) -> void:
	for i in columns.size():
		if columns[i] is String:
			var own: String = columns[i]
			native.set_column(index, i, NodePath(own.substr(1)).get_as_property_path(), "", own == CONTACT)
		elif columns[i]:
			var field: Field = columns[i]
			var direct := field.conversion == Field.Conversion.NONE
			var property := NodePath(field.property if direct else "value").get_as_property_path()
			var accessor := "%s:%s" % [field.transform_class, field.property] if direct else ""
			native.set_column(index, i, property, accessor, is_server or field.is_updated())


static func _find_in_go(field: Field, roles: Dictionary) -> String:
	if field.settings.field:
		return Names.find(field.settings.field, roles)
	var role := Field.Role.VELOCITY if field.name == "velocity" else field.role
	if role != Field.Role.NONE and roles.find_key(role):
		return roles.find_key(role)
	var found := Names.find(field.name, roles)
	return found if found or field.property != "quaternion" else Names.find("rotation", roles)


## A Go server's field is as it is, so the property has to take that.
static func _adapt_to_go(field: Field, zero: Variant) -> void:
	if field.property == "quaternion" and zero is float:
		field.property = "rotation:y"
	elif field.conversion == Field.Conversion.BYTES:
		field.conversion = Field.Conversion.CONTAINER
