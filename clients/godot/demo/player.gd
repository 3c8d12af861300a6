class_name DemoPlayer
extends CharacterBody3D

## The synchronizer emits this on every client that sees the player.
signal shot(from: Vector3, to: Vector3)

const SPEED := 7.0
const JUMP := 7.0
const GRAVITY := 20.0
const RANGE := 60.0

var score := 0
## Whether the button has been pressed since the input was last read.
var trigger := false

var _yaw := 0.0
var _pitch := 0.0

@onready var _synchronizer: AfterimageSynchronizer = $Synchronizer
@onready var _head: Node3D = $Head
@onready var _camera: Camera3D = $Head/Camera


func _ready() -> void:
	shot.connect(_draw_tracer)
	set_process(_synchronizer.is_owned())
	set_process_unhandled_input(_synchronizer.is_owned())
	if _synchronizer.is_owned():
		_camera.make_current()
		add_to_group(&"own_player")


# The camera follows the mouse in every frame, whatever the tick rate.
func _process(_delta: float) -> void:
	_camera.global_basis = Basis.from_euler(Vector3(_pitch, _yaw, 0))


func _unhandled_input(event: InputEvent) -> void:
	var motion := event as InputEventMouseMotion
	if motion and Input.mouse_mode == Input.MOUSE_MODE_CAPTURED:
		_yaw -= motion.relative.x * 0.003
		_pitch = clampf(_pitch - motion.relative.y * 0.003, -1.4, 1.4)
	elif event is InputEventMouseButton and event.is_pressed():
		trigger = Input.mouse_mode == Input.MOUSE_MODE_CAPTURED
		Input.mouse_mode = Input.MOUSE_MODE_CAPTURED
	elif event.is_action_pressed(&"ui_cancel"):
		Input.mouse_mode = Input.MOUSE_MODE_VISIBLE


func _network_input(input: DemoInput) -> void:
	input.move = Vector2(_axis(KEY_A, KEY_D), _axis(KEY_W, KEY_S)).normalized()
	input.yaw = _yaw
	input.pitch = _pitch
	input.jump = Input.is_action_just_pressed(&"ui_accept")
	input.fire = trigger
	trigger = false


func _network_step(input: DemoInput) -> void:
	rotation.y = input.yaw
	var run := basis * Vector3(input.move.x, 0, input.move.y).limit_length() * SPEED
	velocity = Vector3(run.x, velocity.y, run.z)
	if not is_on_floor():
		velocity.y -= GRAVITY * input.delta
	elif input.jump:
		velocity.y = JUMP
	move_and_slide()
	if input.fire and multiplayer.is_server():
		_shoot(Basis.from_euler(Vector3(input.pitch, input.yaw, 0)) * Vector3.FORWARD)


func _shoot(direction: Vector3) -> void:
	var from := _synchronizer.get_seen_transform_3d(_head).origin
	var hit := _synchronizer.intersect_ray_3d(from, from + direction * RANGE)
	shot.emit(from, hit.get("position", from + direction * RANGE))
	if hit.get("hitbox"):
		var victim: Node3D = hit["collider"]
		score += 1
		DemoWalker.place_anywhere(victim)


func _draw_tracer(from: Vector3, to: Vector3) -> void:
	var line := ImmediateMesh.new()
	line.surface_begin(Mesh.PRIMITIVE_LINES)
	line.surface_add_vertex(from + Vector3.DOWN * 0.3)
	line.surface_add_vertex(to)
	line.surface_end()
	var tracer := MeshInstance3D.new()
	tracer.mesh = line
	tracer.top_level = true
	add_child(tracer)
	tracer.create_tween().tween_callback(tracer.queue_free).set_delay(0.15)


static func _axis(negative: Key, positive: Key) -> float:
	return float(Input.is_physical_key_pressed(positive)) - float(Input.is_physical_key_pressed(negative))
