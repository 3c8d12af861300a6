extends RefCounted
## Carries RPCs and signals as messages.
##
## A call names the nearest entity around its node, and the path from there. So it goes only to the peers that see that,
## and runs once they have it. A node that is in no entity is named by its path in the branch, with a slash in front.
##
## A node's despawn could overtake its last reliable calls. So then its entity stays for a while, and clients free the
## node on an end mark, which follows those calls on each of their channels.

const Binding := preload("binding.gd")
const ClientWorld := preload("client_world.gd")
const Names := preload("names.gd")
const Session := preload("session.gd")

const WELCOME := "Welcome"
## By MultiplayerPeer.TransferMode. Reliable calls have a type for each channel.
const TYPES: Array[String] = ["UnreliableCall", "OrderedCall", "Call0", "Call1", "Call2", "Call3"]
const DELIVERIES: Array[String] = ["unreliable", "newest", "reliable"]
const CHANNELS := 4
## The method of an end mark, whose args has a byte for each such mark.
const END := 0
const FIELDS: Array[Dictionary] = [
	{"name": "entity", "type": "entity"},
	{"name": "path", "type": "string", "net": "len=1024"},
	{"name": "method", "type": "uint32"},
	{"name": "is_signal", "type": "bool"},
	{"name": "peer", "type": "int32"}, # from a client, whom it is for; from the server, whom it is from
	{"name": "args", "type": "bytes", "net": "len=4194304"},
]

var _session: Session
var _digests: Dictionary[StringName, int] = {}


static func describe() -> Array:
	var messages: Array = [{"name": WELCOME, "channel": "0", "fields": [{"name": "peer", "type": "int32"}]}]
	for i in TYPES.size():
		var delivery := DELIVERIES[mini(i, MultiplayerPeer.TRANSFER_MODE_RELIABLE)]
		var channel := str(maxi(i - MultiplayerPeer.TRANSFER_MODE_RELIABLE, 0))
		messages.append({"name": TYPES[i], "delivery": delivery, "channel": channel, "sender": "anyone", "fields": FIELDS})
	return messages


static func get_configs(node: Node) -> Dictionary:
	var script: Script = node.get_script()
	var configs := {}
	for source: Variant in [node.get_node_rpc_config(), script.get_rpc_config() if script else null]:
		if source is Dictionary:
			var listed: Dictionary = source
			configs.merge(listed)
	return configs


## Returns whether the target of an RPC takes in a peer.
static func includes(target: int, peer: int) -> bool:
	return target == 0 or target == peer or target < 0 and target != -peer


func _init(session: Session) -> void:
	_session = session


func send(to: int, node: Node, method: StringName, args: Array, config: Dictionary) -> Error:
	var mode: int = config.get("transfer_mode", MultiplayerPeer.TRANSFER_MODE_RELIABLE)
	var channel: int = config.get("channel", 0)
	var type := mode + (posmod(channel, CHANNELS) if mode == MultiplayerPeer.TRANSFER_MODE_RELIABLE else 0)
	_session.flush()
	var binding := _session.binding_around(node)
	var path := str(binding.root.get_path_to(node)) if binding else "/%s" % _session.api.root.get_path_to(node)
	return _send(TYPES[type], to, method, args, {"entity": binding.entity if binding else 0, "path": path.trim_prefix(".")})


func send_signal(binding: Binding, name: StringName, args: Array) -> void:
	_send(TYPES[MultiplayerPeer.TRANSFER_MODE_RELIABLE], 0, name, args, {"entity": binding.entity, "is_signal": true})


func send_ends(binding: Binding) -> void:
	var marks := PackedByteArray()
	marks.resize(binding.call_types.size())
	for type: int in binding.call_types.keys():
		_session.send_call(type, {"entity": binding.entity, "method": END, "args": marks}, 0, 1)


func is_reliable(type: int) -> bool:
	return type >= _session.catalog.messages[TYPES[MultiplayerPeer.TRANSFER_MODE_RELIABLE]]


func receive_on_client(world: ClientWorld) -> void:
	for name in TYPES:
		for message: Dictionary in _session.native.client_messages(_session.catalog.messages[name]):
			var values: Dictionary = message["values"]
			var from: int = values["peer"]
			var binding: Binding = _session.bindings.get(values["entity"])
			if binding and values["method"] == END:
				var marks: PackedByteArray = values["args"]
				world.end_calls(binding, marks.size())
				continue
			if binding:
				world.place_for_call(binding)
			var node := _find_node(values)
			if node and values["is_signal"]:
				var listed := Array(binding.synchronizer.signals)
				var found := _find_name(listed, values)
				if found:
					node.callv(&"emit_signal", [found] + _unpack(values))
			elif node:
				var method := _find_name(get_configs(node).keys(), values)
				if method:
					_session.api.call_from(from, node, method, _unpack(values))


## What a client may not call is dropped in silence: its authority may just have ended, and it must not fill the log.
func receive_on_server(relays: bool) -> void:
	for name in TYPES:
		var type := _session.catalog.messages[name]
		for message: Dictionary in _session.native.server_messages(type):
			var values: Dictionary = message["values"]
			var from: int = message["peer"]
			var to: int = values["peer"]
			var node := _find_node(values)
			var configs := get_configs(node) if node and not values["is_signal"] else {}
			var method := _find_name(configs.keys(), values)
			var config: Dictionary = configs.get(method, {})
			if not method or not _may_call(from, node, config):
				continue
			if relays and (to <= 0 or to != from and _session.get_remote_peers().has(to)):
				var around := _session.binding_around(node) # whatever the client named, only viewers may hear of it
				if not around or around.entity == values["entity"]:
					_session.send_call(type, values, to, from)
			if includes(to, 1):
				_session.api.call_from(from, node, method, _unpack(values))


static func _may_call(peer: int, node: Node, config: Dictionary) -> bool:
	var mode: int = config.get("rpc_mode", MultiplayerAPI.RPC_MODE_DISABLED)
	var has_authority := peer == node.get_multiplayer_authority()
	return mode == MultiplayerAPI.RPC_MODE_ANY_PEER or mode == MultiplayerAPI.RPC_MODE_AUTHORITY and has_authority


func _send(type: String, to: int, name: StringName, args: Array, values: Dictionary) -> Error:
	if _session.catalog.for_go:
		push_error("Afterimage: a Go server has no RPCs. Use send_message or ask in place of %s" % name)
		return ERR_UNAVAILABLE
	if args.any(func(arg: Variant) -> bool: return typeof(arg) == TYPE_OBJECT):
		push_error("Afterimage: an argument of %s is an object, which cannot travel. Pass its path or its name" % name)
		return ERR_INVALID_PARAMETER
	values["method"] = _digest(name)
	values["args"] = var_to_bytes(args) if args else PackedByteArray()
	return OK if _session.send_call(_session.catalog.messages[type], values, to, _session.api.unique_id) else FAILED


func _find_node(values: Dictionary) -> Node:
	var path: String = values["path"]
	var entity: int = values["entity"]
	var start := _session.api.root if path.begins_with("/") else _session.node_of(entity)
	if not _session.is_open or not start or not start.is_inside_tree():
		return null
	var node := start.get_node_or_null(path.trim_prefix("/")) if path else start
	return node if node and (node == start or start.is_ancestor_of(node)) else null


func _find_name(names: Array, values: Dictionary) -> StringName:
	for name: StringName in names:
		if _digest(name) == values["method"]:
			return name
	return &""


func _digest(name: StringName) -> int:
	if not _digests.has(name):
		_digests[name] = Names.digest(name)
	return _digests[name]


static func _unpack(values: Dictionary) -> Array:
	var bytes: PackedByteArray = values["args"]
	var args: Variant = bytes_to_var(bytes) if bytes else null
	return args if args is Array else []
