class_name DemoInput
extends AfterimageInput

var move: Vector2
var yaw: float
var pitch: float
var jump: bool
var fire: bool


func _get_options() -> Dictionary[String, String]:
	return {
		"move": "min=-1,max=1,bits=6",
		"yaw": "angle,bits=16",
		"pitch": "angle,bits=16",
		"jump": "press",
		"fire": "press",
	}
