extends Node3D
## The Go server's Ship.

@warning_ignore_start("untyped_declaration", "unsafe_property_access", "unsafe_method_access", "unsafe_call_argument")

var hit_points := 0
var cargo: Array[String] = []
var ammo := {}
var drive := func(_input): pass


func _network_input(input):
	drive.call(input)


func _network_step(input):
	position.x += input.speed * input.delta
	hit_points -= int(input.fire)
