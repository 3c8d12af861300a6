@tool
class_name AfterimageSpawner
extends Node
## Replicates the children of one node, as [MultiplayerSpawner] does. When the server adds an instance of one of
## [member scenes] there, each client that sees it gets one too, until it is freed or goes out of view.

@warning_ignore_start("unused_signal") # the session emits them
## Emitted on clients, once the node is ready.
signal spawned(node: Node)
## Emitted on clients, just before the node is freed. See [method AfterimageSynchronizer.was_destroyed].
signal despawned(node: Node)

const Api := preload("internal/api.gd")
const GROUP := &"afterimage_spawners"
const DATA := &"_afterimage_data"
const MAX_DATA_BYTES := 65536

## The node whose children are replicated.
@export var spawn_path: NodePath:
	set(value):
		spawn_path = value
		update_configuration_warnings()
		if is_inside_tree():
			_watch()
## What may be spawned, by [member spawn_function] too. Set them before the server or the client starts.
@export var scenes: Array[PackedScene] = []:
	set(value):
		scenes = value
		update_configuration_warnings()
## If set, a client makes no nodes for this spawner's one scene. It draws them as instances of this, in one call a frame.
@export var multimesh: MultiMesh:
	set(value):
		multimesh = value
		update_configuration_warnings()

## Makes a node from the data given to [method spawn], on the server and on each client. It must return an instance of
## one of [member scenes], and not add it to the tree.
var spawn_function: Callable

var _parent: Node


func _notification(what: int) -> void:
	if what == NOTIFICATION_ENTER_TREE:
		add_to_group(GROUP)
		_watch()
	elif what == NOTIFICATION_EXIT_TREE:
		_unwatch()


# A MultiplayerSpawner whose type is changed to this one keeps its scenes.
func _set(property: StringName, value: Variant) -> bool:
	if property != &"_spawnable_scenes":
		return false
	for path: String in value:
		add_spawnable_scene(path)
	return true


func _get_configuration_warnings() -> PackedStringArray:
	var warnings := PackedStringArray()
	if not get_node_or_null(spawn_path):
		warnings.append("Set the spawn path to the node whose children are to be replicated.")
	if scenes.is_empty() or scenes.has(null):
		warnings.append("List the scenes that may be spawned, with no empty entry.")
	if multimesh and scenes.size() > 1:
		warnings.append("A MultiMesh draws one scene. Give each of the others a spawner of its own.")
	return warnings


func add_spawnable_scene(path: String) -> void:
	var scene: PackedScene = load(path)
	if scene and not scenes.has(scene):
		scenes.append(scene)


## On the server, adds the node that [member spawn_function] makes of some data, and returns it.
func spawn(data: Variant = null) -> Node:
	var packed := var_to_bytes(data)
	var problem := ""
	if not _parent or not spawn_function.is_valid() or not multiplayer.is_server():
		problem = "it needs a spawn path and a spawn function, and to be on the server"
	elif packed.size() > MAX_DATA_BYTES:
		problem = "the data takes %d bytes, and at most %d may travel" % [packed.size(), MAX_DATA_BYTES]
	var node: Node = null if problem else spawn_function.call(data)
	if node and not _lists(node.scene_file_path):
		problem = "the spawn function must return an instance of one of its scenes"
		node.free()
	elif node:
		node.set_meta(DATA, packed)
		_parent.add_child(node)
		return node
	push_error("Afterimage: %s cannot spawn: %s" % [name, problem if problem else "the spawn function returned null"])
	return null


func _lists(scene_path: String) -> bool:
	for scene in scenes:
		if scene and scene.resource_path == scene_path:
			return true
	return false


func _watch() -> void:
	_unwatch()
	if Engine.is_editor_hint():
		return
	_parent = get_node_or_null(spawn_path)
	if _parent:
		_parent.child_entered_tree.connect(_on_child_entered)
	var api := multiplayer as Api
	if api and api.session:
		api.session.add_spawner(self)


func _unwatch() -> void:
	if is_instance_valid(_parent):
		_parent.child_entered_tree.disconnect(_on_child_entered)
	_parent = null


func _on_child_entered(child: Node) -> void:
	var api := multiplayer as Api
	if api and api.session:
		api.session.add_child_of(self, child)
