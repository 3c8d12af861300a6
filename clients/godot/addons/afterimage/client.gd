@tool
class_name AfterimageClient
extends AfterimageEndpoint
## Joins a Godot server or a Go server. It moves every replicated node once a frame, before any other node runs. If the
## connection fails, it resumes by itself.

@warning_ignore_start("unused_signal") # the session emits them
signal connected
## Everything that could be seen at the join is in the tree.
signal loaded
signal connection_failed(reason: String)
signal disconnected(reason: String)
## A Go server has sent a message. Its fields have their names in Go.
signal message_received(type: String, fields: Dictionary)

const ClientSession := preload("internal/client_session.gd")

@export var url := "http://localhost:7777":
	set(value):
		url = value
		update_configuration_warnings()
## Goes to [signal AfterimageServer.join_requested], or to a Go server as the Authorization header.
@export var credentials := ""
## The path of a PEM file with the only certificates to trust, as for a server that has signed its own.
@export var trusted_certificates := ""
## For a Go server: the file that [code]afterimage gen schema[/code] writes.
@export_file_path("*.json") var server_schema := "":
	set(value):
		server_schema = value
		update_configuration_warnings()
## Fixes how far behind the server the world is drawn. At 0 it adapts to the link.
@export_range(0, 1, 0.01, "suffix:s") var delay := 0.0
## The correction from which a predicted node jumps, and does not glide. At 0 it is 3, or 200 in a 2D game.
@export var snap_distance := 0.0

@export_group("Simulated Link", "simulated_")
## These make the link worse, for testing. They can be changed while it runs, and do nothing in a release export.
@export_range(0, 1000, 1, "suffix:ms") var simulated_round_trip := 0.0:
	set(value):
		simulated_round_trip = value
		_simulate_link()
@export_range(0, 200, 1, "suffix:ms") var simulated_jitter := 0.0:
	set(value):
		simulated_jitter = value
		_simulate_link()
@export_range(0, 100, 0.1, "suffix:%") var simulated_loss := 0.0:
	set(value):
		simulated_loss = value
		_simulate_link()

var _client: ClientSession:
	get:
		return _session as ClientSession
var _updated_frame := -1


# Steps run only in a physics frame, since that is where move_and_slide has the right delta.
func _notification(what: int) -> void:
	var session := _client if what == NOTIFICATION_PHYSICS_PROCESS else null
	if session:
		session.read_inputs()
		_update(true)
	elif what == NOTIFICATION_PROCESS:
		_update(false)


## Returns this client's peer ID, or 0 until it is connected. With a Go server it is always 2.
func get_peer_id() -> int:
	return _client.unique_id if _client else 0


## Returns the server time on screen, in ticks.
func get_render_time() -> float:
	return _client.native.get_frame()["render_time"] if _client else 0.0


## Returns whether the server's tree is paused.
func is_server_paused() -> bool:
	return _client.native.get_frame()["paused"] if _client else false


func get_stats() -> Dictionary:
	return _client.with_rate(_client.native.client_stats(), "bytes_received") if _client else {}


## Sends a Go server a message. A field that is left out is zero, and a node with a synchronizer goes as its entity.
func send_message(type: String, fields: Dictionary) -> Error:
	return _client.messages.send(type, fields) if get_peer_id() else ERR_UNCONFIGURED


## Sends a Go server a request. Await it for a dictionary that has either "reply" or "error".
func ask(type: String, fields: Dictionary, timeout := 10.0) -> Dictionary:
	if not get_peer_id():
		return {"error": "the client is not connected"}
	return await _client.messages.ask(type, fields, timeout)


## Returns the node of an entity that a Go server's message names, or null.
func get_entity_node(entity: int) -> Node:
	return _client.node_of(entity) if _client else null


func _update(may_step: bool) -> void:
	var session := _client
	if session and _updated_frame != Engine.get_process_frames():
		_updated_frame = Engine.get_process_frames()
		session.update(may_step)


func _simulate_link() -> void:
	if _client and OS.is_debug_build():
		_client.native.simulate_link(simulated_round_trip / 1000, simulated_jitter / 1000, simulated_loss / 100)


func _new_session() -> Session:
	return ClientSession.new()


func _get_problems() -> PackedStringArray:
	var problems := super()
	if not ["http://", "https://"].any(url.strip_edges().to_lower().begins_with):
		problems.append("the URL must begin with http:// or https://")
	for file: String in [server_schema, trusted_certificates]:
		if file and not FileAccess.file_exists(file):
			problems.append("there is no file " + file)
	return problems


func _get_options(is_2d: bool) -> Dictionary:
	var options := {
		"fixedSteps": true,
		"credentials": credentials,
		"trustedCertificates": FileAccess.get_file_as_string(trusted_certificates) if trusted_certificates else "",
		"delay": delay,
		"snapDistance": 200.0 if is_2d and not snap_distance else snap_distance,
	}
	return options.merged(extra_options, true)
