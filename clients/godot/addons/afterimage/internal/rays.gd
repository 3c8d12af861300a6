@abstract extends RefCounted
## What lag-compensated rays share in 2D and 3D.
##
## No node is moved. Each hitbox's transform is worked out from the rewound position, rotation and scale of the nodes
## above it, and its shape is put in a physics space of its own. So every kind of shape works, and no setter runs.

const Binding := preload("binding.gd")
const Field := preload("field.gd")

## Hitboxes may move and grow after the spawn, when their reach is measured.
const REACH_MARGIN := 2.0
## Bounds the bodies with hitboxes that one ray passes through, as they are now, on its way to a wall.
const MOST_PASSED := 256

## For each node, the parts of its transform as the shooter saw them.
var _seen: Dictionary[Node, Dictionary] = {}


static func has_unmoved_parent(root: Node) -> bool:
	var parent := root.get_parent()
	if root.get(&"top_level") or not (parent is Node2D or parent is Node3D):
		return true
	var place: Variant = parent.get(&"global_transform")
	return place == type_convert(null, typeof(place))


## Returns how far from its root a binding's hitboxes may be.
static func get_reach(binding: Binding) -> float:
	var reach := 0.0
	for path in binding.synchronizer.hitboxes:
		var solid := binding.synchronizer.get_node_or_null(path) as CollisionShape3D
		var flat := binding.synchronizer.get_node_or_null(path) as CollisionShape2D
		if solid and solid.shape and binding.root is Node3D:
			var box := solid.global_transform * solid.shape.get_debug_mesh().get_aabb()
			reach = maxf(reach, box.get_center().distance_to((binding.root as Node3D).global_position) + box.size.length() / 2)
		elif flat and flat.shape and binding.root is Node2D:
			var rect := flat.global_transform * flat.shape.get_rect()
			reach = maxf(reach, rect.get_center().distance_to((binding.root as Node2D).global_position) + rect.size.length() / 2)
	return reach * REACH_MARGIN


## Returns the hitboxes that a ray may meet, each with its root, and notes how the shooter saw them.
func _gather(shooter: Binding, from: Vector3, to: Vector3) -> Dictionary[Node, Node]:
	var hitboxes: Dictionary[Node, Node] = {}
	_seen.clear()
	for binding in shooter.session.get_ray_candidates(shooter, from, to):
		var is_own := binding.root == shooter.root or shooter.root.is_ancestor_of(binding.root)
		if is_own or binding.root.is_ancestor_of(shooter.root) and binding.type.dimensions or not _rewind(shooter, binding):
			continue
		for path in binding.synchronizer.hitboxes:
			var hitbox := binding.synchronizer.get_node_or_null(path)
			if hitbox and hitbox.get(&"shape"):
				hitboxes[hitbox] = binding.root
	return hitboxes


func _rewind_shooter(shooter: Binding) -> void:
	_seen.clear()
	_rewind(shooter, shooter)


## Notes how the shooter saw a binding and those that it is nested in. It returns false if it did not.
func _rewind(shooter: Binding, binding: Binding) -> bool:
	var found: Variant = shooter.session.get_seen_values(shooter, binding)
	if found == null:
		return false
	var values: Dictionary = found
	for field in binding.type.fields:
		var node := binding.root.get_node_or_null(field.node_path)
		if node and field.transform_class and values.has(field.name):
			var parts: Dictionary = _seen.get_or_add(node, {})
			parts[field.property] = values[field.name]
	return not binding.parent or not binding.parent.is_live() or _rewind(shooter, binding.parent)


## Gives a scratch node the local parts of what was seen of a node, and returns all the parts.
func _pose(scratch: Node, node: Node) -> Dictionary:
	var parts: Dictionary = _seen.get(node, {})
	scratch.set(&"transform", node.get(&"transform"))
	for property: String in parts:
		if not property.begins_with("global_"):
			scratch.set_indexed(property, parts[property])
	return parts


## Returns the first body that stops a ray. It takes a direct space state and a ray query, of either 2D or 3D.
func _find_wall(shooter: Binding, space: Object, query: RefCounted) -> Dictionary:
	var passed: Array[RID] = []
	while passed.size() < MOST_PASSED:
		var hit: Dictionary = space.call(&"intersect_ray", query)
		if not hit or not _passes(shooter, hit):
			return hit
		passed.append(hit["rid"])
		query.set(&"exclude", passed)
	return {}


## Returns whether a ray goes through a body: the shooter's own, or one that its hitboxes stand for.
func _passes(shooter: Binding, hit: Dictionary) -> bool:
	var collider: Object = hit["collider"]
	var binding := shooter.session.binding_around(collider as Node)
	return binding != null and (binding.root == shooter.root or shooter.session.with_hitboxes.has(binding))


## Returns what a cast gives the game: its hit among the hitboxes, or else the wall. Either may be empty.
static func _describe(hit: Dictionary, hitboxes: Array[Node], roots: Dictionary[Node, Node], wall: Dictionary) -> Dictionary:
	var first := hit if hit else wall
	if not first:
		return {}
	var hitbox: Node = hitboxes[hit["shape"]] if hit else null
	var collider: Object = roots[hitbox] if hit else wall["collider"]
	return {"position": first["position"], "normal": first["normal"], "collider": collider, "hitbox": hitbox}
