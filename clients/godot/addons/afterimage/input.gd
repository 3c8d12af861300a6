class_name AfterimageInput
extends RefCounted
## What a player gives for one tick. Extend it with typed variables: bool, int, float, String, Vector2, Vector3, Vector4
## or Quaternion, in at most 128 bytes. Those whose names begin with an underscore do not travel.
##
## [codeblock]
## class_name PlayerInput
## extends AfterimageInput
##
## var move: Vector2
## var jump: bool
##
## func _get_options() -> Dictionary[String, String]:
##     return {"move": "min=-1,max=1,bits=8", "jump": "press"}
## [/codeblock]

## The tick that is being run.
var tick := 0
## The length of a tick, in seconds.
var delta := 0.0
## Set when a client runs a tick that it has run before, or will run again. Play no sounds then.
var is_replay := false
## Set on the server when the player's input has not arrived, so the last one is repeated.
var is_guessed := false
## How late the server runs this input, in seconds.
var input_age := 0.0


## Override it to give variables the options of a [code]net[/code] tag. A bool with [code]press[/code] is an event that
## runs exactly once. [code]keep[/code] holds a value while the player is silent, as for an aim.
func _get_options() -> Dictionary[String, String]:
	return {}


## Override it to name a Go server's input type, if that does not have this script's class name.
func _get_type_name() -> String:
	return ""
