extends RefCounted
## Makes a CharacterBody fit to replay.
##
## A body remembers what it touched in its last move, for is_on_floor and for snapping, and that cannot be set. So the
## direction of those contacts is replicated. Before each step, on both ends alike, the body forgets them by a move in
## empty space, and finds them again by a short move in that direction.

const FAR := 100000.0
## The length of the short move, in safe margins.
const PROBE := 16.0
const SCALE_STEP := 0.00001

## Towards what the body touches, or zero. A 2D body leaves Z zero.
var contact := Vector3.ZERO

var _body_3d: CharacterBody3D
var _body_2d: CharacterBody2D
var _turns: bool


func _init(body: Node, turns: bool) -> void:
	_turns = turns
	_body_3d = body as CharacterBody3D
	_body_2d = body as CharacterBody2D


func restore_contacts(delta: float) -> void:
	if _body_3d:
		_restore_3d(_body_3d, delta)
	else:
		_restore_2d(_body_2d, delta)


## A move leaves a node's scale to be worked out from its matrix. That drifts as it turns, and differently on each end.
func steady_scale() -> void:
	if _turns and _body_3d:
		_body_3d.scale = _body_3d.scale.snappedf(SCALE_STEP)
	elif _turns:
		_body_2d.scale = _body_2d.scale.snappedf(SCALE_STEP)
		_body_2d.skew = snappedf(_body_2d.skew, SCALE_STEP)


func note_contacts() -> void:
	if _body_3d:
		var wall := _body_3d.get_wall_normal() if _body_3d.is_on_wall() else Vector3.ZERO
		contact = _body_3d.up_direction * _vertical(_body_3d.is_on_floor(), _body_3d.is_on_ceiling()) - wall
	else:
		var wall := _body_2d.get_wall_normal() if _body_2d.is_on_wall() else Vector2.ZERO
		var flat := _body_2d.up_direction * _vertical(_body_2d.is_on_floor(), _body_2d.is_on_ceiling()) - wall
		contact = Vector3(flat.x, flat.y, 0)


static func _vertical(on_floor: bool, on_ceiling: bool) -> float:
	return -1.0 if on_floor else 1.0 if on_ceiling else 0.0


func _restore_3d(body: CharacterBody3D, delta: float) -> void:
	var position := body.position
	var velocity := body.velocity
	body.global_position += body.up_direction * FAR
	body.velocity = Vector3.ZERO
	body.move_and_slide()
	body.position = position
	if contact:
		body.velocity = contact * (PROBE * body.safe_margin / delta)
		body.move_and_slide()
		body.position = position
	body.velocity = velocity


func _restore_2d(body: CharacterBody2D, delta: float) -> void:
	var position := body.position
	var velocity := body.velocity
	body.global_position += body.up_direction * FAR
	body.velocity = Vector2.ZERO
	body.move_and_slide()
	body.position = position
	if contact:
		body.velocity = Vector2(contact.x, contact.y) * (PROBE * body.safe_margin / delta)
		body.move_and_slide()
		body.position = position
	body.velocity = velocity
