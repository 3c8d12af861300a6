@tool
class_name AfterimageSynchronizer
extends Node
## Replicates properties of its root, as [MultiplayerSynchronizer] does. With none picked, it replicates the root's
## position and rotation.
##
## The root's script may have these functions:
## [codeblock]
## func _network_input(input: PlayerInput) -> void     # on the owner's machine: read the devices into input
## func _network_step(input: PlayerInput) -> void      # each tick, on the server and, ahead of it, on the owner
## func _network_validate(changes: Dictionary) -> bool # on the server: judge what a peer with authority has sent
## [/codeblock]

@warning_ignore_start("unused_signal") # the session emits them
## Emitted on a client when the node gets its state, and when it stops getting any.
signal entered_view
signal exited_view
## Emitted on the server and on clients.
signal owner_changed
signal authority_changed

## What a client draws when the next update is not there yet.
enum Smoothing {
	## It keeps moving. Tiers and a tolerance need this.
	EXTRAPOLATE,
	## It waits, so it is never shown where it has not been.
	INTERPOLATE,
	## Nothing blends: each update shows as it is.
	SNAP,
}

const Api := preload("internal/api.gd")
const Binding := preload("internal/binding.gd")
const Checks := preload("internal/checks.gd")
const GROUP := &"afterimage_synchronizers"

@export var root_path := ^"..":
	set(value):
		root_path = value
		notify_property_list_changed()
		update_configuration_warnings()
## Choosing a property here adds it to [member properties].
@export var pick_property := "":
	set(value):
		if value:
			add_property(value)
@export var properties: Array[AfterimageProperty] = []:
	set(value):
		properties = value
		for property in properties:
			if Engine.is_editor_hint() and property and not property.changed.is_connected(update_configuration_warnings):
				property.changed.connect(update_configuration_warnings)
		update_configuration_warnings()
## Its properties are replicated too, with the defaults, unless [member properties] has the same path.
@export var replication_config: SceneReplicationConfig:
	set(value):
		replication_config = value
		update_configuration_warnings()
@export_tool_button("Move Config Into Properties") var take_over_action := take_over_config
## Signals of the root. When the server emits one, so does each client that sees the node.
@export var signals: PackedStringArray:
	set(value):
		signals = value
		update_configuration_warnings()

@export_group("Control")
## A script that extends [AfterimageInput], for the root's [code]_network_step[/code].
@export var input_script: Script:
	set(value):
		input_script = value
		update_configuration_warnings()
## The owner runs the step too, so that its input shows at once.
@export var predicted := true
## Frees a spawned root when its owner leaves.
@export var free_with_owner := true
## The collision shapes that [method intersect_ray_3d] and [method intersect_ray_2d] rewind. They may be disabled.
@export var hitboxes: Array[NodePath] = []:
	set(value):
		hitboxes = value
		update_configuration_warnings()

@export_group("Visibility")
## If off, only the owner sees the node, and the peers given to [method set_visibility_for].
@export var public_visibility := true:
	set(value):
		public_visibility = value
		_push_settings()
## It is seen from any distance.
@export var always_visible := false:
	set(value):
		always_visible = value
		_push_settings()
## Replaces the server's view radius for this scene.
@export var view_radius := 0.0
## The node's own radius, so that it is in view as soon as its edge is.
@export var extent := 0.0:
	set(value):
		extent = value
		_push_settings()
## If it is in any zones, only the peers that share one see it. To change it, assign a whole list.
@export var zones: PackedStringArray:
	set(value):
		zones = value
		_push_settings()
## The zone whose peers receive the properties for the team.
@export var team := "":
	set(value):
		team = value
		_push_settings()
## A client hides a root that no spawner made while that is out of view, if its position is replicated.
@export var hide_out_of_view := true

@export_group("Updates")
@export var smoothing := Smoothing.EXTRAPOLATE
## A move that is faster than this is drawn as a jump. At 0 none is.
@export var teleport_speed := 0.0
## The least time between updates.
@export_range(0, 5, 0.001, "suffix:s") var replication_interval := 0.0:
	set(value):
		replication_interval = value
		_push_settings()
## Weighs this node against others when the budget is short.
@export var priority := 1.0:
	set(value):
		priority = value
		_push_settings()
## The server stops reading the properties, so the node costs nothing. Setting it again sends them once more.
@export var dormant := false:
	set(value):
		dormant = value
		_push_settings()
## Both ends know the scene by this. It defaults to its path or, for a Go server, its file's name in PascalCase.
@export var type_name := ""

## The peer whose input moves the node, who sees from it and receives the properties for the owner. 0 is none. Set it on
## the server. It defaults to the peer that has authority at the spawn.
var owner_id := 0:
	set(value):
		if value != owner_id:
			owner_id = value
			_push_settings()
			owner_changed.emit()

var _binding: Binding
var _destroyed := false
var _shown_to: Dictionary[int, bool] = {}
var _filters: Array[Callable] = []


# Unlike _enter_tree, this still runs if a game's script extends the class.
func _notification(what: int) -> void:
	if what == NOTIFICATION_ENTER_TREE:
		add_to_group(GROUP)
		var api := multiplayer as Api
		if api and api.session:
			api.session.add_synchronizer(self)
	elif what == NOTIFICATION_EXIT_TREE and _binding:
		_binding.session.remove_synchronizer(_binding)


func _validate_property(property: Dictionary) -> void:
	if property["name"] == "pick_property":
		property["usage"] = PROPERTY_USAGE_EDITOR
		property["hint"] = PROPERTY_HINT_ENUM
		property["hint_string"] = ",".join(Checks.get_candidates(self)) if Engine.is_editor_hint() else ""


func _get_configuration_warnings() -> PackedStringArray:
	return Checks.get_warnings(self)


## Adds a property with the defaults, and returns it. Call it before the server or the client starts.
func add_property(path: String) -> AfterimageProperty:
	var picked := properties.duplicate() # the list may be shared with other instances of the scene
	picked.append(AfterimageProperty.of(path))
	properties = picked
	notify_property_list_changed()
	return picked.back()


## Moves the entries of [member replication_config] into [member properties], where each can be tuned.
func take_over_config() -> void:
	properties = get_picked_properties()
	replication_config = null
	notify_property_list_changed()
	if Engine.is_editor_hint():
		Engine.get_singleton(&"EditorInterface").call(&"mark_scene_as_unsaved")


## Returns [member properties], and those of [member replication_config].
func get_picked_properties() -> Array[AfterimageProperty]:
	var picked: Array[AfterimageProperty] = properties.duplicate()
	if not replication_config:
		return picked
	for path in replication_config.get_properties():
		var property := AfterimageProperty.of(str(path))
		var once := replication_config.property_get_replication_mode(path) == SceneReplicationConfig.REPLICATION_MODE_NEVER
		if once:
			property.delivery = AfterimageProperty.Delivery.SPAWN_ONLY
		var has_same_path := func(other: AfterimageProperty) -> bool:
			return other != null and other.get_full_path() == property.get_full_path()
		if not properties.any(has_same_path) and (not once or replication_config.property_get_spawn(path)):
			picked.append(property)
	return picked


func get_root() -> Node:
	return get_node_or_null(root_path)


## Returns whether this machine's player owns the node.
func is_owned() -> bool:
	return owner_id != 0 and is_inside_tree() and owner_id == multiplayer.get_unique_id()


## On a client, tells a node that the server has freed from one that has only gone out of view.
func was_destroyed() -> bool:
	return _destroyed


## On the server, hands the properties to a peer, which then changes them as it likes, or with 1 takes them back.
## [method Node.is_multiplayer_authority] follows on every machine.
func set_authority(peer: int) -> void:
	if _binding:
		_binding.session.set_authority(_binding, peer)
	else:
		set_multiplayer_authority(peer)


## Has every screen draw this tick's move as a jump. It works on the server, and in a step.
func teleport() -> void:
	if _binding:
		_binding.session.teleport(_binding)


## On the server, shows the node to a peer from any distance, or hides it. Peer 0 sets [member public_visibility].
func set_visibility_for(peer: int, visible: bool) -> void:
	if peer == 0:
		public_visibility = visible
	else:
		_shown_to[peer] = visible
		update_visibility()


## Undoes [method set_visibility_for].
func reset_visibility_for(peer: int) -> void:
	_shown_to.erase(peer)
	update_visibility()


## Adds a function that takes a peer, and returns false to hide the node from it. The server calls it for each peer in
## each tick, so zones cost far less.
func add_visibility_filter(filter: Callable) -> void:
	_filters.append(filter)
	update_visibility()


func remove_visibility_filter(filter: Callable) -> void:
	_filters.erase(filter)
	update_visibility()


## The server applies the filters and [method set_visibility_for] at the end of each tick, so this need never be called.
func update_visibility(_for_peer := 0) -> void:
	if _binding:
		_binding.session.update_visibility(_binding)


## On the server, multiplies [member priority] for one peer, as for its current target.
func set_priority_for(peer: int, factor: float) -> void:
	var api := multiplayer as Api
	if api and api.session:
		api.session.set_priority_for(self, peer, factor)


## Casts a ray against the others' [member hitboxes], where this node's owner saw them when it gave this tick's input.
## Bodies that have no hitboxes stop it, if they are in the mask. The result is empty for a miss, or has "position",
## "normal", "collider" and "hitbox". A hitbox's collider is its synchronizer's root; other hits have a null hitbox.
## [br]On a client, and for a node with no remote owner, it is cast against the present. Call it in a physics frame.
func intersect_ray_3d(from: Vector3, to: Vector3, collision_mask := 0xFFFFFFFF) -> Dictionary:
	return _binding.session.rays_3d.cast(_binding, from, to, collision_mask) if _is_replicated() else {}


## The same as [method intersect_ray_3d], for 2D.
func intersect_ray_2d(from: Vector2, to: Vector2, collision_mask := 0xFFFFFFFF) -> Dictionary:
	return _binding.session.rays_2d.cast(_binding, from, to, collision_mask) if _is_replicated() else {}


## Returns where the root, or a node under it, was on its owner's screen for this tick's input. Start a ray there.
func get_seen_transform_3d(node: Node3D) -> Transform3D:
	return _binding.session.rays_3d.get_seen(_binding, node) if _binding else node.global_transform


## The same as [method get_seen_transform_3d], for 2D.
func get_seen_transform_2d(node: Node2D) -> Transform2D:
	return _binding.session.rays_2d.get_seen(_binding, node) if _binding else node.global_transform


func _is_replicated() -> bool:
	var api := multiplayer as Api
	if not _binding and api and api.session:
		api.session.entity_of(self)
	if not _binding:
		push_error("Afterimage: %s is not being replicated, so it cannot cast a ray" % get_path())
	return _binding != null


func _push_settings() -> void:
	if _binding:
		_binding.session.apply_settings(_binding)
