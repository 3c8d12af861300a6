extends "rays.gd"
## Lag-compensated rays in 3D.

var _space: RID
var _body: RID
var _scratch: Node3D


func close() -> void:
	if _scratch:
		_scratch.free()
		_scratch = null
		PhysicsServer3D.free_rid(_body)
		PhysicsServer3D.free_rid(_space)


func cast(shooter: Binding, from: Vector3, to: Vector3, mask: int) -> Dictionary:
	_open()
	var world := shooter.root.get_viewport().find_world_3d()
	var wall := _find_wall(shooter, world.direct_space_state, PhysicsRayQueryParameters3D.create(from, to, mask))
	var end: Vector3 = wall.get("position", to)
	var roots := _gather(shooter, from, end)
	var hitboxes: Array[Node] = roots.keys().filter(func(node: Node) -> bool: return node is CollisionShape3D)
	for hitbox: CollisionShape3D in hitboxes:
		PhysicsServer3D.body_add_shape(_body, hitbox.shape.get_rid(), _get_global(hitbox))
	PhysicsServer3D.body_set_space(_body, _space)
	var hit := PhysicsServer3D.space_get_direct_state(_space).intersect_ray(PhysicsRayQueryParameters3D.create(from, end))
	PhysicsServer3D.body_set_space(_body, RID())
	PhysicsServer3D.body_clear_shapes(_body)
	return _describe(hit, hitboxes, roots, wall)


func get_seen(shooter: Binding, node: Node3D) -> Transform3D:
	_open()
	_rewind_shooter(shooter)
	return _get_global(node)


func _open() -> void:
	if not _scratch:
		_scratch = Node3D.new()
		_space = PhysicsServer3D.space_create()
		_body = PhysicsServer3D.body_create()
		PhysicsServer3D.body_set_mode(_body, PhysicsServer3D.BODY_MODE_STATIC)


func _get_global(node: Node3D) -> Transform3D:
	var parent := null if node.top_level else node.get_parent_node_3d()
	var above := _get_global(parent) if parent else Transform3D()
	_scratch.rotation_order = node.rotation_order
	var parts := _pose(_scratch, node)
	var place := above * _scratch.transform
	place.origin = parts.get("global_position", place.origin)
	if parts.has("global_basis"):
		var turn: Quaternion = parts["global_basis"]
		place.basis = Basis(turn.normalized()).scaled_local(place.basis.get_scale())
	return place
