extends MultiplayerAPIExtension
## The MultiplayerAPI of a branch. With no session it acts as Godot's does offline.

const Api := preload("api.gd")
const Calls := preload("calls.gd")
const Peer := preload("peer.gd")
const Session := preload("session.gd")

var root: Node
var session: Session
## It stays 0 after a client has stopped, so that its nodes do not take themselves for the server's, until it is given
## an OfflineMultiplayerPeer.
var unique_id := 1
var sender := 0

var _path: NodePath
var _users := 0
var _peer := Peer.new(self)


static func install(branch: Node) -> Api:
	var api := branch.multiplayer as Api
	if not api or api.root != branch:
		api = Api.new()
		api.root = branch
		api._path = branch.get_path()
		branch.get_tree().set_multiplayer(api, api._path)
	api._users += 1
	return api


func release(tree: SceneTree) -> void:
	_users -= 1
	if _users == 0:
		tree.set_multiplayer(null, _path)


## Runs a method with the sender that get_remote_sender_id gives.
func call_from(peer: int, node: Node, method: StringName, args: Array) -> void:
	var outer := sender
	sender = peer
	node.callv(method, args)
	sender = outer


func _rpc(peer: int, object: Object, method: StringName, args: Array) -> Error:
	var node := object as Node
	var config: Dictionary = Calls.get_configs(node).get(method, {}) if node else {}
	var is_local: bool = config.get("call_local", false) and Calls.includes(peer, unique_id)
	var result := OK
	if config.is_empty():
		push_error("Afterimage: %s of %s needs an @rpc annotation" % [method, object])
		return ERR_INVALID_PARAMETER
	if unique_id == 0:
		push_error("Afterimage: %s cannot be called while the client is not connected" % method)
		return ERR_UNCONFIGURED
	if peer == unique_id and not is_local:
		push_error("Afterimage: to call %s on this peer itself, annotate it with call_local" % method)
		return ERR_INVALID_PARAMETER
	if session and peer != unique_id:
		result = session.calls.send(peer, node, method, args, config)
	if is_local and result == OK:
		call_from(unique_id, node, method, args)
	return result


func _poll() -> Error:
	return OK


func _get_unique_id() -> int:
	return unique_id


func _get_peer_ids() -> PackedInt32Array:
	return session.get_remote_peers() if session else PackedInt32Array()


func _get_remote_sender_id() -> int:
	return sender


func _get_multiplayer_peer() -> MultiplayerPeer:
	return _peer


func _set_multiplayer_peer(peer: MultiplayerPeer) -> void:
	if peer == _peer:
		return
	if peer and peer is not OfflineMultiplayerPeer:
		push_error("Afterimage: this branch takes no MultiplayerPeer. Start its AfterimageServer or AfterimageClient")
		return
	if session:
		session.endpoint.stop()
	if peer:
		unique_id = 1


func _object_configuration_add(_object: Object, configuration: Variant) -> Error:
	if configuration is MultiplayerSynchronizer or configuration is MultiplayerSpawner:
		push_error("Afterimage: %s does nothing in this branch. Change its type to Afterimage's" % configuration)
	return OK


func _object_configuration_remove(_object: Object, _configuration: Variant) -> Error:
	return OK
