extends "rays.gd"
## Lag-compensated rays in 2D.

var _space: RID
var _body: RID
var _scratch: Node2D


func close() -> void:
	if _scratch:
		_scratch.free()
		_scratch = null
		PhysicsServer2D.free_rid(_body)
		PhysicsServer2D.free_rid(_space)


func cast(shooter: Binding, from: Vector2, to: Vector2, mask: int) -> Dictionary:
	_open()
	var world := shooter.root.get_viewport().find_world_2d()
	var wall := _find_wall(shooter, world.direct_space_state, PhysicsRayQueryParameters2D.create(from, to, mask))
	var end: Vector2 = wall.get("position", to)
	var roots := _gather(shooter, Vector3(from.x, from.y, 0), Vector3(end.x, end.y, 0))
	var hitboxes: Array[Node] = roots.keys().filter(func(node: Node) -> bool: return node is CollisionShape2D)
	for hitbox: CollisionShape2D in hitboxes:
		PhysicsServer2D.body_add_shape(_body, hitbox.shape.get_rid(), _get_global(hitbox))
	PhysicsServer2D.body_set_space(_body, _space)
	var hit := PhysicsServer2D.space_get_direct_state(_space).intersect_ray(PhysicsRayQueryParameters2D.create(from, end))
	PhysicsServer2D.body_set_space(_body, RID())
	PhysicsServer2D.body_clear_shapes(_body)
	return _describe(hit, hitboxes, roots, wall)


func get_seen(shooter: Binding, node: Node2D) -> Transform2D:
	_open()
	_rewind_shooter(shooter)
	return _get_global(node)


func _open() -> void:
	if not _scratch:
		_scratch = Node2D.new()
		_space = PhysicsServer2D.space_create()
		_body = PhysicsServer2D.body_create()
		PhysicsServer2D.body_set_mode(_body, PhysicsServer2D.BODY_MODE_STATIC)


func _get_global(node: Node2D) -> Transform2D:
	var parent := null if node.top_level else node.get_parent() as Node2D
	var above := _get_global(parent) if parent else Transform2D()
	var parts := _pose(_scratch, node)
	var place := above * _scratch.transform
	var origin: Vector2 = parts.get("global_position", place.origin)
	var angle: float = parts.get("global_rotation", place.get_rotation())
	return Transform2D(angle, place.get_scale(), place.get_skew(), origin)
