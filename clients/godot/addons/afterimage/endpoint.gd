@tool
@abstract class_name AfterimageEndpoint
extends Node
## What [AfterimageServer] and [AfterimageClient] share.
##
## Either gives its branch of the tree a [MultiplayerAPI] of its own, so [member Node.multiplayer] and
## [method Node.rpc] work there as usual. A branch may have one of each, of which one runs at a time.

const Api := preload("internal/api.gd")
const Session := preload("internal/session.gd")

const DOTNET_REFUSAL := (
	"this is a .NET build of Godot, which the addon's Go runtime can crash. Use the standard build, or"
	+ " Afterimage's C# client (clients/csharp)"
)
const MAX_TICK_RATE := 128
## The first and last of all priorities.
const FIRST := -0x7fffffff
const LAST := 0x7fffffff

## Starts once the scene is ready.
@export var autostart := false
## The branch that is replicated. Its nodes must have the same paths within it on both ends.
@export var root_path := ^"..":
	set(value):
		root_path = value
		update_configuration_warnings()
## Scenes with synchronizers or spawners that will be added later, and that no spawner lists.
@export var later_scenes: Array[PackedScene] = []
## A server refuses the clients of another game. It defaults to the project's name.
@export var game_name := ""
## The game's own number for this release. See [member AfterimageServer.min_version].
@export var version := 0
## More of the C interface's options, by their names there.
@export var extra_options: Dictionary[String, Variant] = {}

var _api: Api
var _session: Session
var _error := ""
var _monitors: Array[StringName] = []


func _notification(what: int) -> void:
	if Engine.is_editor_hint():
		return
	match what:
		NOTIFICATION_ENTER_TREE:
			process_mode = PROCESS_MODE_ALWAYS
			process_priority = FIRST
			process_physics_priority = FIRST
			set_process(true)
			set_physics_process(true)
			_api = Api.install(get_node(root_path)) if _has_root() else null
		NOTIFICATION_READY when autostart:
			start.call_deferred()
		NOTIFICATION_EXIT_TREE when _api:
			stop()
			_api.release(get_tree())
			_api = null


func _get_configuration_warnings() -> PackedStringArray:
	var warnings := PackedStringArray()
	for problem in _get_problems():
		warnings.append(problem[0].to_upper() + problem.substr(1) + ".")
	return warnings


## Starts to host or to join. After a failure, [method get_error] has the cause.
func start() -> Error:
	var problems := _get_problems()
	if _api and _api.session:
		problems.append("a server or a client is running in this branch already")
	_error = "; ".join(problems)
	if not _error:
		var session := _new_session()
		_error = session.open(self, _api)
		if _error:
			session.close("")
		else:
			_session = session
			session.begin()
			return OK
	push_error("Afterimage: %s cannot start: %s" % [name, _error])
	return FAILED


## Stops, if it is running. A server tells its clients the reason.
func stop(reason := "") -> void:
	var session := _session
	_session = null
	for monitor in _monitors:
		Performance.remove_custom_monitor(monitor)
	_monitors.clear()
	if session:
		session.close(reason)


func is_running() -> bool:
	return _session != null


## Returns why the last [method start] failed, or why the connection ended.
func get_error() -> String:
	return _error


## Returns the figures of the C interface's stats, by their names there. It is empty unless this is running.
@abstract func get_stats() -> Dictionary


@abstract func _new_session() -> Session


func _has_root() -> bool:
	var root := get_node_or_null(root_path)
	return root != null and (root == self or root.is_ancestor_of(self))


func _get_problems() -> PackedStringArray:
	var problems := PackedStringArray()
	if ClassDB.class_exists("CSharpScript") or OS.has_feature("dotnet"):
		problems.append(DOTNET_REFUSAL)
	if not is_inside_tree():
		problems.append("it is not in the tree")
	elif not _has_root() and not (Engine.is_editor_hint() and root_path.is_absolute()):
		problems.append("the root path must lead to one of this node's ancestors")
	if Engine.physics_ticks_per_second > MAX_TICK_RATE:
		problems.append("the project may have at most %d physics ticks a second" % MAX_TICK_RATE)
	return problems


## Shows figures in the debugger. Each title has a key of [method get_stats] and a factor.
func _add_monitors(group: String, figures: Dictionary[String, Array]) -> void:
	for title in figures:
		var monitor := StringName(group + "/" + title)
		if not Performance.has_custom_monitor(monitor):
			Performance.add_custom_monitor(monitor, _read_monitor, figures[title])
			_monitors.append(monitor)


func _read_monitor(key: String, factor: float) -> float:
	var figure: float = get_stats().get(key, 0.0)
	return figure * factor
