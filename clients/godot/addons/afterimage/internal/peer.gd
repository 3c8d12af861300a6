extends MultiplayerPeerExtension
## What multiplayer.multiplayer_peer gives. It carries no packets, but games close it, ask its status, and drop or refuse
## players through it.

const Api := preload("api.gd")

var _api: WeakRef
var _refuses := false


func _init(api: Api) -> void:
	_api = weakref(api)


func _close() -> void:
	var endpoint := _get_endpoint()
	if endpoint:
		endpoint.stop()


func _disconnect_peer(peer: int, _force: bool) -> void:
	var server := _get_endpoint() as AfterimageServer
	if server:
		server.kick(peer)
	elif peer == TARGET_PEER_SERVER:
		_close()


func _get_connection_status() -> ConnectionStatus:
	if _get_unique_id():
		return CONNECTION_CONNECTED
	return CONNECTION_CONNECTING if _get_endpoint() else CONNECTION_DISCONNECTED


func _get_unique_id() -> int:
	var api: Api = _api.get_ref()
	return api.unique_id if api else 0


func _is_server() -> bool:
	return _get_unique_id() == TARGET_PEER_SERVER


func _set_refuse_new_connections(refuses: bool) -> void:
	_refuses = refuses


func _is_refusing_new_connections() -> bool:
	return _refuses


func _get_endpoint() -> AfterimageEndpoint:
	var api: Api = _api.get_ref()
	return api.session.endpoint if api and api.session else null
