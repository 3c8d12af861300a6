extends CharacterBody3D
## Moves as a character usually does, by what it touched in its last move too.

@warning_ignore_start("untyped_declaration", "unsafe_property_access", "unsafe_method_access", "unsafe_call_argument")

var drive := func(_input): pass
var touched := {}
var path := {}
var shots := []
var first_runs := []


func _network_input(input):
	drive.call(input)


func _network_step(input):
	var wanted = input.move * 6
	var grip := 1.0 if is_on_floor() else 0.1
	velocity.x = lerpf(velocity.x, wanted.x, grip)
	velocity.z = lerpf(velocity.z, wanted.y, grip)
	if not is_on_floor():
		velocity.y -= 20 * input.delta
	if input.jump and (is_on_floor() or is_on_wall()):
		touched["jump" if is_on_floor() else "wall jump"] = true
		velocity = Vector3(velocity.x, 6, velocity.z) + (Vector3.ZERO if is_on_floor() else 3 * get_wall_normal())
	rotate_y(input.move.y * input.delta)
	move_and_slide()

	touched["slope" if is_on_floor() and get_floor_angle() > 0.2 else "wall" if is_on_wall() else "other"] = true
	path[input.tick] = position
	if not input.is_replay:
		first_runs.append(input.tick)
	if input.fire and multiplayer.is_server():
		var from = $Sync.get_seen_transform_3d(self).origin
		shots.append($Sync.intersect_ray_3d(from, from + 2 * (input.aim - from)))
