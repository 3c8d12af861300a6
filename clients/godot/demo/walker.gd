class_name DemoWalker
extends Area3D
## One of the crowd. Only the server has these nodes; clients draw them as a MultiMesh.

const FIELD := 45.0

var _speed := randf_range(1, 3)
var _turn := randf_range(-0.4, 0.4)


static func place_anywhere(node: Node3D) -> void:
	node.position = Vector3(randf_range(-FIELD, FIELD), 0, randf_range(-FIELD, FIELD))
	var synchronizer: AfterimageSynchronizer = node.get_node(^"Synchronizer")
	synchronizer.teleport()


func _physics_process(delta: float) -> void:
	rotation.y += (2.0 if position.length() > FIELD and position.dot(basis.z) < 0 else _turn) * delta
	position -= basis.z * _speed * delta
