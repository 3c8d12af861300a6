extends RefCounted
## A Go server's messages and requests, by their names.

const Session := preload("session.gd")

var _session: Session
var _open: Dictionary[int, Request] = {}


class Request:
	signal ended(outcome: Dictionary)


func _init(session: Session) -> void:
	_session = session


func close() -> void:
	for request: Request in _open.values():
		request.ended.emit({"error": "the client has stopped"})
	_open.clear()


func send(type: String, fields: Dictionary) -> Error:
	if not _session.catalog.for_go or not _session.catalog.messages.has(type):
		push_error("Afterimage: the server's schema has no message type " + type)
		return ERR_INVALID_PARAMETER
	return OK if _session.native.client_send(_session.catalog.messages[type], _with_entities(fields)) else FAILED


func ask(type: String, fields: Dictionary, timeout: float) -> Dictionary:
	if not _session.catalog.requests.has(type):
		return {"error": "the server's schema has no request type " + type}
	var number := _session.native.ask(_session.catalog.requests[type], _with_entities(fields), timeout)
	if not number:
		return {"error": "the request could not be sent"}
	_open[number] = Request.new()
	return await _open[number].ended


func receive() -> void:
	var client := _session.endpoint as AfterimageClient
	var catalog := _session.catalog
	for type in catalog.messages:
		for message: Dictionary in _session.native.client_messages(catalog.messages[type]):
			client.message_received.emit(type, message["values"])
	for type in catalog.requests:
		for reply: Dictionary in _session.native.client_messages(catalog.requests[type] + 1):
			var request: Request = _open.get(reply["request"])
			_open.erase(reply["request"])
			if request:
				request.ended.emit({"reply": reply["values"]} if reply["error"] == null else {"error": reply["error"]})


func _with_entities(fields: Dictionary) -> Dictionary:
	var values := fields.duplicate()
	for key: Variant in values:
		if values[key] is Node:
			var node: Node = values[key]
			values[key] = _session.entity_of_node(node)
	return values
