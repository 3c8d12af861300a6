extends Node
## One end of the benchmark's game, for either system: walkers that all move and turn in every tick.

@warning_ignore_start("untyped_declaration", "unsafe_property_access", "unsafe_method_access", "unsafe_call_argument")

const TICK_RATE := 20
const FIELD := 100.0

var endpoint: AfterimageEndpoint
var walkers: Array[Node3D] = []
var crowd := Node3D.new()
var truth := PackedVector4Array()

var _scene: PackedScene
var _turns := PackedFloat32Array()
var _random := RandomNumberGenerator.new()


## With no endpoint it uses Godot's own nodes.
func _init(afterimage: AfterimageEndpoint, multimesh: MultiMesh = null):
	endpoint = afterimage
	_scene = load("res://bench/walker.tscn" if endpoint else "res://bench/godot_walker.tscn")
	var spawner = AfterimageSpawner.new() as Node if endpoint else MultiplayerSpawner.new() as Node
	spawner.name = "Spawner"
	spawner.spawn_path = ^"../Crowd"
	spawner.add_spawnable_scene(_scene.resource_path)
	crowd.name = "Crowd"
	add_child(crowd)
	add_child(spawner)
	if endpoint:
		spawner.multimesh = multimesh
		add_child(endpoint)


func _physics_process(delta):
	for i in walkers.size():
		var walker := walkers[i]
		if _random.randf() < delta / 3:
			_turns[i] = _random.randf_range(-1, 1)
		var yaw := wrapf(walker.rotation.y + _turns[i] * delta, -PI, PI)
		walker.rotation.y = yaw
		walker.position += Vector3(sin(yaw), 0, cos(yaw)) * (1.4 * delta)


static func new_multimesh():
	var multimesh := MultiMesh.new()
	multimesh.transform_format = MultiMesh.TRANSFORM_3D
	return multimesh


func use_peer(peer):
	get_tree().set_multiplayer(SceneMultiplayer.new(), get_path())
	multiplayer.multiplayer_peer = peer


func populate(count):
	_random.seed = 1
	for i in count:
		var walker: Node3D = _scene.instantiate()
		walker.name = str(i)
		walker.position = Vector3(_random.randf_range(-FIELD, FIELD), 0, _random.randf_range(-FIELD, FIELD))
		walker.rotation.y = _random.randf_range(-PI, PI)
		_turns.append(_random.randf_range(-1, 1))
		walkers.append(walker)
		crowd.add_child(walker)


## Stops the walkers, and tells the caller exactly where they are.
@rpc("any_peer", "reliable")
func halt():
	set_physics_process(false)
	var places = walkers.map(func(w): return Vector4(w.position.x, w.position.y, w.position.z, w.rotation.y))
	tell.rpc_id(multiplayer.get_remote_sender_id(), PackedVector4Array(places))


@rpc("reliable")
func tell(places):
	truth = places
