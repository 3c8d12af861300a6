extends Node3D
## A small shooter among a crowd. After "--" it takes --server for no player of its own, --host, or --join=URL.

const PLAYER := preload("player.tscn")
const WALKER := preload("walker.tscn")
const CROWD := 500

@onready var server: AfterimageServer = $Server
@onready var client: AfterimageClient = $Client
@onready var _menu: Control = $Menu
@onready var _url: LineEdit = $Menu/Url
@onready var _status: Label = $Status


func _ready() -> void:
	server.peer_connected.connect(_add_player)
	client.connection_failed.connect(_show_menu)
	client.disconnected.connect(_show_menu)
	for argument in OS.get_cmdline_user_args():
		if argument in ["--server", "--host"]:
			host(argument == "--host")
		elif argument.begins_with("--join="):
			join(argument.trim_prefix("--join="))


func _process(_delta: float) -> void:
	var player := get_tree().get_first_node_in_group(&"own_player") as DemoPlayer
	if player and not _menu.visible:
		var stats := client.get_stats() if client.is_running() else server.get_stats()
		_status.text = "Score %d    %d entities    %.1f kB/s\nClick to aim and fire. W, A, S, D and space move." % [
			player.score, stats.get("entities", 0), stats.get("bytes_per_second", 0.0) / 1000
		]


func host(plays: bool) -> void:
	server.host_plays = plays
	if server.start() != OK:
		_show_menu(server.get_error())
		return
	_menu.hide()
	for i in CROWD:
		var walker: Node3D = WALKER.instantiate()
		DemoWalker.place_anywhere(walker)
		walker.rotation.y = randf() * TAU
		$Crowd.add_child(walker)


func join(url := "") -> void:
	client.url = url if url else _url.text
	if client.start() == OK:
		_menu.hide()
	else:
		_show_menu(client.get_error())


func _add_player(peer: int) -> void:
	var player: DemoPlayer = PLAYER.instantiate()
	var synchronizer: AfterimageSynchronizer = player.get_node(^"Synchronizer")
	synchronizer.owner_id = peer
	player.position = Vector3(2 * (peer % 10) - 4, 0, 15 - 2 * (peer % 3))
	$Players.add_child(player)


func _show_menu(reason: String) -> void:
	_status.text = reason
	_menu.show()
	Input.mouse_mode = Input.MOUSE_MODE_VISIBLE
