extends Node
## Plays the manual's first game from outside, as an autoload. Each end holds a key until both see both players move.

const URL_FILE := "url.txt"
const DONE_FILE := "done.txt"

var _server: AfterimageServer
var _has_moved := false


func _enter_tree() -> void:
	get_tree().node_added.connect(_on_node_added)
	get_tree().create_timer(60).timeout.connect(get_tree().quit.bind(1))
	Input.action_press(&"ui_right")


func _process(_delta: float) -> void:
	var moved := get_tree().current_scene.find_children("*", "CharacterBody2D", false, false).filter(
		func(player: Node2D) -> bool: return player.position.x > 400
	)
	if moved.size() == 2 and not _has_moved:
		_has_moved = true
		if DisplayServer.get_name() != "headless":
			get_viewport().get_texture().get_image().save_png(_beside_project("screenshot.png"))
		if not _server.is_running():
			FileAccess.open(_beside_project(DONE_FILE), FileAccess.WRITE)
	if _has_moved and _server.is_running() and FileAccess.file_exists(_beside_project(DONE_FILE)):
		_finish("hosts")


func _on_node_added(node: Node) -> void:
	var client := node as AfterimageClient
	if node is AfterimageServer:
		_server = node
		_server.address = "localhost:0"
		_server.peer_connected.connect(_write_url.unbind(1), CONNECT_ONE_SHOT)
	elif client and FileAccess.file_exists(_beside_project(URL_FILE)):
		client.url = FileAccess.get_file_as_string(_beside_project(URL_FILE))
		client.disconnected.connect(_finish.bind("joins").unbind(1))


func _write_url() -> void:
	FileAccess.open(_beside_project(URL_FILE), FileAccess.WRITE).store_string(_server.get_url())


func _finish(role: String) -> void:
	var program := "the editor's binary" if OS.has_feature("editor") else "an exported release"
	print("ok   " if _has_moved else "FAIL ", "%s %s the first game" % [program, role])
	get_tree().quit(0 if _has_moved else 1)


func _beside_project(file: String) -> String:
	return OS.get_environment("PROBE_FOLDER").path_join(file)
