extends Node2D

const PLAYER := preload("player.tscn")

@onready var server: AfterimageServer = $AfterimageServer
@onready var client: AfterimageClient = $AfterimageClient


func _ready() -> void:
	server.peer_connected.connect(add_player)
	if "--host" in OS.get_cmdline_user_args():
		server.start()
	else:
		client.start()


func add_player(peer: int) -> void:
	var player: Node2D = PLAYER.instantiate()
	var synchronizer: AfterimageSynchronizer = player.get_node("AfterimageSynchronizer")
	synchronizer.owner_id = peer
	player.position = Vector2(100, 100 * peer)
	add_child(player)
