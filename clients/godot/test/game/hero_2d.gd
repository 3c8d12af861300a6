extends CharacterBody2D

@warning_ignore_start("untyped_declaration", "unsafe_property_access", "unsafe_method_access", "unsafe_call_argument")

var drive := func(_input): pass
var jumps := 0
var shots := []


func _network_input(input):
	drive.call(input)


func _network_step(input):
	velocity.x = input.move.x * 300
	if not is_on_floor():
		velocity.y += 2000 * input.delta
	elif input.jump:
		velocity.y = -400
		jumps += 1
	move_and_slide()
	if input.fire and multiplayer.is_server():
		var from = $Sync.get_seen_transform_2d(self).origin
		shots.append($Sync.intersect_ray_2d(from, from + 2 * (Vector2(input.aim.x, input.aim.y) - from)))
