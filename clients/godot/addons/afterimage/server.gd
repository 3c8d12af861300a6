@tool
class_name AfterimageServer
extends AfterimageEndpoint
## Hosts a game, headless or for a player who also plays. Each physics frame is one tick: inputs and calls are taken in
## before every other node's [method Node._physics_process], and the state is sent after them all.

@warning_ignore_start("unused_signal") # the session emits them
## Also emitted for peer 1 if [member host_plays] is set.
signal peer_connected(id: int)
## What the peer still owns after this signal is freed; see [member AfterimageSynchronizer.free_with_owner].
signal peer_disconnected(id: int, reason: String)
## If this has a connection, each client waits until it is given to [method admit] or [method refuse], for up to 30 s.
signal join_requested(ticket: int, credentials: String)

const ServerSession := preload("internal/server_session.gd")

## Where to listen, by TCP and UDP. [code]:7777[/code] is every interface, which needs TLS or [member allow_plaintext].
@export var address := "localhost:7777":
	set(value):
		address = value
		update_configuration_warnings()
## This process also has a player, peer 1, who plays on the server's own nodes.
@export var host_plays := false
@export_range(1, 65536) var max_clients := 4096
## Passes a client's calls on to other clients, as Godot's own server does.
@export var relay_calls := true
## A client with a lower [member AfterimageEndpoint.version] is refused.
@export var min_version := 0
## How long a player whose connection has failed stays in the game, so that it can resume.
@export_range(0, 60, 0.1, "or_greater", "suffix:s") var resume_grace := 15.0
## How far back lag compensation can look.
@export_range(0.1, 2, 0.05, "suffix:s") var rewind_window := 1.0
## Serves the inspector's page, as at [code]localhost:6060[/code]. It shows all that players may not see.
@export var inspector_address := ""

@export_group("Visibility")
## How far a peer sees from the first node that it owns. At 0 there is no limit.
@export var view_radius := 0.0
## Leaves Y out of distances. It is for 3D games.
@export var ignore_height := false

@export_group("Bandwidth")
## How often state is sent, a second. At 0 it is sent in every tick.
@export_range(0, 128) var send_rate := 0
## The most bytes a second for one peer. At 0 it is what the link carries.
@export var budget := 0
## For each distance, the seconds between updates of what is beyond it.
@export var tiers: Dictionary[float, float] = {}
## How far off a client's picture may be before an update is sent.
@export var tolerance_distance := 0.0
@export var tolerance_degrees := 0.0
## Adds the tolerance once more for each such distance from the viewpoint.
@export var tolerance_grows_every := 0.0

@export_group("Security")
## The paths of two PEM files. Keep the key out of what you export for players.
@export var tls_certificate := "":
	set(value):
		tls_certificate = value
		update_configuration_warnings()
@export var tls_key := ""
## Lets other computers join without TLS, so anyone on the path can read credentials and keys.
@export var allow_plaintext := false:
	set(value):
		allow_plaintext = value
		update_configuration_warnings()
## The UDP addresses that clients are told to try, such as [code]203.0.113.5:7777[/code]. Set them behind NAT.
@export var public_addresses: PackedStringArray

var _server: ServerSession:
	get:
		return _session as ServerSession


## Ends each tick, after every other node.
class Finisher:
	extends Node

	var server: AfterimageServer

	func _physics_process(_delta: float) -> void:
		var session := server._server
		if session:
			session.end_tick()


func _notification(what: int) -> void:
	if what == NOTIFICATION_READY and not Engine.is_editor_hint():
		var finisher := Finisher.new()
		finisher.server = self
		finisher.process_physics_priority = LAST
		add_child(finisher, false, INTERNAL_MODE_BACK)
	elif what == NOTIFICATION_PHYSICS_PROCESS and _server:
		var session := _server # which lasts to the end of the call, even if the game stops it
		session.begin_tick()


## Returns the URL that clients join, which tells the port if [member address] has port 0.
func get_url() -> String:
	return _get_address("url")


func get_udp_address() -> String:
	return _get_address("udp")


func get_inspector_url() -> String:
	return _get_address("inspector_url")


func get_tick() -> int:
	return _server.tick if _server else 0


## Returns the peers in the order of joining, with 1 if [member host_plays] is set.
func get_peers() -> PackedInt32Array:
	return PackedInt32Array(_server.accounts.keys() if _server else [])


## Returns what a peer was admitted with.
func get_account(peer: int) -> String:
	return _server.accounts.get(peer, "") if _server else ""


## Lets in the client of a [signal join_requested]. It returns false if that has given up.
func admit(ticket: int, account := "") -> bool:
	return _server != null and _server.native.answer_join(ticket, true, account)


## Refuses the client of a [signal join_requested], which is shown the reason.
func refuse(ticket: int, reason: String) -> void:
	if _server:
		_server.native.answer_join(ticket, false, reason)


func kick(peer: int, reason := "") -> void:
	if _is_remote(peer):
		_server.native.kick(peer, reason)


## Has a peer see from these nodes, in place of the first that it owns. An empty list restores that.
func follow(peer: int, synchronizers: Array[AfterimageSynchronizer]) -> void:
	if _is_remote(peer):
		_server.native.follow(peer, synchronizers.map(_server.entity_of))


## Has a peer see from fixed points too: [Vector3]s, or in a 2D game [Vector2]s.
func look_from(peer: int, points: Array) -> void:
	if _is_remote(peer):
		_server.native.look_from(peer, points.map(ServerSession.in_space))


## Has a peer see what another sees, or with 0 its own view again.
func spectate(peer: int, target: int) -> void:
	if _is_remote(peer) and _server.native.spectate(peer, target):
		_server.containers.spectators[peer] = target


func spectate_team(peer: int, zone: String) -> void:
	if _is_remote(peer) and _server.native.spectate_team(peer, zone):
		_server.containers.spectators[peer] = zone


func set_peer_view_radius(peer: int, radius: float) -> void:
	if _is_remote(peer):
		_server.native.set_view_radius(peer, radius)


## Replaces the zones that a peer is in. See [member AfterimageSynchronizer.zones].
func set_peer_zones(peer: int, zones: PackedStringArray) -> void:
	if _is_remote(peer):
		_server.native.set_peer_zones(peer, zones)
		_server.containers.peer_zones[peer] = zones.duplicate()


func set_peer_budget(peer: int, bytes_per_second: int) -> void:
	if _is_remote(peer):
		_server.native.set_budget(peer, bytes_per_second)


func set_peer_tolerance(peer: int, distance: float, degrees: float, grows_every := 0.0) -> void:
	if _is_remote(peer):
		_server.native.set_tolerance(peer, distance, degrees, grows_every)


func get_stats() -> Dictionary:
	return _server.with_rate(_server.native.server_stats(), "bytes_sent") if _server else {}


## Returns the figures of the C interface's peer stats, by their names there.
func get_peer_stats(peer: int) -> Dictionary:
	return _server.native.peer_stats(peer) if _is_remote(peer) else {}


## The hosting player has the whole world, so what concerns a connection does nothing for it.
func _is_remote(peer: int) -> bool:
	if not _server:
		push_error("Afterimage: %s is not running" % name)
	return _server != null and peer != 1


func _get_address(key: String) -> String:
	return _server.native.get_addresses().get(key, "") if _server else ""


func _new_session() -> Session:
	return ServerSession.new()


func _is_local() -> bool:
	return ["localhost:", "127.", "[::1]:"].any(address.strip_edges().begins_with)


func _get_problems() -> PackedStringArray:
	var problems := super()
	if not address.contains(":"):
		problems.append("the address needs a port, as in localhost:7777 or :7777")
	elif not (_is_local() or tls_certificate or allow_plaintext or extra_options.has("trustedProxies")):
		problems.append("the address is open to the network, so set a TLS certificate and key, or allow plaintext")
	for file: String in [tls_certificate, tls_key]:
		if file and not Engine.is_editor_hint() and not FileAccess.file_exists(file):
			problems.append("there is no file " + file)
	return problems


func _get_options() -> Dictionary:
	var tier_list := []
	for distance in tiers:
		tier_list.append({"beyond": distance, "interval": tiers[distance]})
	var options := {
		"address": address.strip_edges(),
		"approveJoins": true,
		"maxClients": max_clients,
		"minVersion": min_version,
		"resumeGrace": resume_grace if resume_grace > 0 else -1.0,
		"rewindWindow": rewind_window,
		"inspector": inspector_address.strip_edges(),
		"viewRadius": view_radius,
		"ignoreHeight": ignore_height,
		"sendRate": send_rate,
		"budget": budget,
		"tiers": tier_list,
		"tolerance": {"distance": tolerance_distance, "degrees": tolerance_degrees, "growsEvery": tolerance_grows_every},
		"tlsCertificate": FileAccess.get_file_as_string(tls_certificate) if tls_certificate else "",
		"tlsKey": FileAccess.get_file_as_string(tls_key) if tls_key else "",
		"allowPlaintext": allow_plaintext,
		"publicAddresses": public_addresses,
	}
	return options.merged(extra_options, true)
