extends AfterimageInput

@warning_ignore_start("untyped_declaration", "unsafe_property_access", "unsafe_method_access", "unsafe_call_argument")

var move := Vector2.ZERO
var jump := false
var fire := false
var aim := Vector3.ZERO


func _get_options() -> Dictionary[String, String]:
	return {"move": "min=-1,max=1,bits=8", "jump": "press", "fire": "press", "aim": "keep"}
