extends RefCounted
## One entity, and the synchronizer that it has on this machine, if any.

const Binding := preload("binding.gd")
const Body := preload("body.gd")
const Converter := preload("converter.gd")
const EntityType := preload("entity_type.gd")
const Field := preload("field.gd")
const Session := preload("session.gd")

var session: Session
var type: EntityType
var entity := 0
var synchronizer: AfterimageSynchronizer
var root: Node
## The binding that it is nested in.
var parent: Binding

# These travel; see OWN_FIELDS in entity_type.gd.
## The digest of its spawner's path, or 0 for a node that both ends have in their scenes.
var spawner := 0
## The root's name or, with no spawner, the synchronizer's path in the branch.
var node_name := ""
var data := PackedByteArray()
var parent_entity := 0
## The server has freed its node, and keeps the entity only so that calls can arrive.
var is_removed := false
var owner_id := 0:
	set(value):
		owner_id = value
		session.on_peers_changed(self)
var authority := 1:
	set(value):
		authority = value
		session.on_peers_changed(self)

## On a server, the types of reliable call that it has had, and the tick of the last. On a client, how many have ended.
var call_types: Dictionary[int, bool] = {}
var called_at := 0
var ended_call_types := 0

## A rigid body is frozen while another machine moves it. This is whether it was frozen before, or null.
var _was_frozen: Variant
var _shown_authority := 1
var _body: Body
var _converters: Array[Converter] = []


func _init(within: Session, of_type: EntityType) -> void:
	session = within
	type = of_type


func is_live() -> bool:
	return is_instance_valid(synchronizer) and synchronizer.is_inside_tree()


## Takes a synchronizer, and returns the object that holds each column's property.
func attach(to: AfterimageSynchronizer) -> Array:
	synchronizer = to
	root = to.get_root()
	to._binding = self
	_shown_authority = 1
	_body = Body.new(root, type.has_role(Field.Role.ORIENTATION)) if type.is_body else null
	var targets := []
	for column: Variant in type.columns:
		if column is String:
			targets.append(_body as Object if column == EntityType.CONTACT else self as Object)
		else:
			var field: Field = column
			targets.append(_target_of(field) if field else null)
	return targets


func detach() -> void:
	if is_instance_valid(synchronizer) and synchronizer._binding == self:
		synchronizer._binding = null
	if is_instance_valid(root):
		set_puppet(false)
	synchronizer = null
	root = null
	_body = null
	_converters.clear()


func step(input: AfterimageInput) -> void:
	if _body:
		_body.restore_contacts(input.delta)
	root.call(&"_network_step", input)
	if _body:
		_body.note_contacts()
		_body.steady_scale()


## Keeps this machine's physics from moving a rigid body that another machine moves.
func set_puppet(is_puppet: bool) -> void:
	if not type.dimensions or not (root is RigidBody2D or root is RigidBody3D) or is_puppet == (_was_frozen != null):
		return
	var frozen: Variant = root.get(&"freeze")
	root.set(&"freeze", true if is_puppet else _was_frozen)
	_was_frozen = frozen if is_puppet else null


## Has is_multiplayer_authority follow, in all that no other synchronizer is for.
func show_authority(peer: int) -> void:
	if peer == _shown_authority:
		return
	_shown_authority = peer
	_give_authority(synchronizer, peer, is_same(session.by_root.get(root), self))


## Clears a node that is no longer replicated of peers' IDs, which the next session gives to others.
static func forget_peers(former: AfterimageSynchronizer) -> void:
	var former_root := former.get_root()
	if not former_root or former_root.is_queued_for_deletion():
		return
	var peer := former.get_multiplayer_authority()
	former._shown_to.clear()
	former.owner_id = 0
	if peer != 1:
		_give_authority(former, 1, former_root.get_multiplayer_authority() == peer)


static func _give_authority(of: AfterimageSynchronizer, peer: int, with_root: bool) -> void:
	of.set_multiplayer_authority(peer)
	if with_root:
		var others: Dictionary[Node, bool] = {}
		for other: AfterimageSynchronizer in of.get_root().find_children("*", "AfterimageSynchronizer", true, false):
			others[other] = true
			others[other.get_root()] = true
		_spread_authority(of.get_root(), peer, others)
	of.authority_changed.emit()


static func _spread_authority(node: Node, peer: int, others: Dictionary[Node, bool]) -> void:
	node.set_multiplayer_authority(peer, false)
	for child in node.get_children():
		if not others.has(child):
			_spread_authority(child, peer, others)


func _target_of(field: Field) -> Object:
	var target := root.get_node_or_null(field.node_path)
	if not target or field.transform_class and not target.is_class(field.transform_class):
		push_error("Afterimage: %s lacks the node of %s that its scene has" % [root.name, field.name])
		return null
	if field.conversion == Field.Conversion.NONE:
		return target
	_converters.append(Converter.new(session, field, target))
	return _converters.back()
