extends RefCounted
## An input script as a type of the schema.

const Field := preload("field.gd")
const Names := preload("names.gd")

const OWN_VARIABLES: Array[String] = ["tick", "delta", "is_replay", "is_guessed", "input_age"]

var name: String
var index := -1
## The input that this machine's player gives. It lasts, so that a game can add up an aim in it.
var live: AfterimageInput
var problems := PackedStringArray()

## What steps are given, so that a replay does not change the live one.
var _stepped: AfterimageInput
var _types: Dictionary[String, int] = {}
## For each variable, its field.
var _fields: Dictionary[String, String] = {}
var _presses := PackedStringArray()


func _init(script: Script, for_go: bool) -> void:
	live = script.call(&"new")
	_stepped = script.call(&"new")
	name = live._get_type_name()
	name = name if name else String(script.get_global_name())
	name = name if name else Names.go_name(script.resource_path) if for_go else script.resource_path
	for info in script.get_script_property_list():
		var usage: int = info["usage"]
		var variable: String = info["name"]
		if usage & PROPERTY_USAGE_SCRIPT_VARIABLE and not variable.begins_with("_") and variable not in OWN_VARIABLES:
			_types[variable] = info["type"]
			if not for_go and (not Field.TYPES.has(_types[variable]) or _types[variable] in [TYPE_COLOR, TYPE_OBJECT]):
				problems.append("%s.%s must be typed as a bool, int, float, String, vector or Quaternion" % [name, variable])
	for variable in live._get_options():
		if not _types.has(variable):
			problems.append("%s has options for %s, but no such variable" % [name, variable])


func describe() -> Dictionary:
	var options := live._get_options()
	var fields := []
	for variable in _types:
		fields.append({"name": variable, "type": Field.TYPES[_types[variable]], "net": options.get(variable, "")})
	return {"name": name, "fields": fields}


## Finds each variable among the fields of the schema's type.
func match_fields(type_index: int, roles: Dictionary) -> void:
	index = type_index
	for variable in _types:
		_fields[variable] = Names.find(variable, roles)
		if not _fields[variable]:
			problems.append("the server's %s has no field for %s" % [name, variable])
		elif roles[_fields[variable]] == Field.Role.PRESS:
			_presses.append(variable)


## Returns the live input as a record's values, and clears its presses.
func take_live() -> Dictionary:
	var values := {}
	for variable in _fields:
		values[_fields[variable]] = live.get(variable)
	for variable in _presses:
		live.set(variable, false)
	return values


## Returns the input for a step. A field that values lacks is zero.
func for_step(values: Dictionary, tick: int, delta: float) -> AfterimageInput:
	for variable in _fields:
		_stepped.set(variable, values[_fields[variable]] if values else type_convert(null, _types[variable]))
	_stepped.tick = tick
	_stepped.delta = delta
	return _stepped
