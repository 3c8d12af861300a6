extends Node
## The base of each case. A server and its clients run in this process over UDP, each with a world of its own.

@warning_ignore_start("untyped_declaration", "unsafe_property_access", "unsafe_method_access", "unsafe_call_argument")

const Hero := preload("game/hero.gd")
const Pad := preload("game/pad.gd")
const Process := preload("process.gd")
const Thing := preload("game/thing.gd")

var errors: Array[String]
var is_done := false
var awaited := ""

## What each end's spawner lists, and a function that adds the rest to an end.
var scenes: Array[PackedScene] = []
var furnish := func(_end): pass
var server: AfterimageServer
var relay: Process

var _expecting := false


func run(test):
	await call(test)
	is_done = true


func has_failed():
	return errors and not _expecting


func expect(condition, what = ""):
	if not condition:
		push_error("not so: %s" % [what])


func equal(got, want):
	expect(typeof(got) == typeof(want) and got == want, "got %s, want %s" % [var_to_str(got), var_to_str(want)])


## Runs an action that must print an error with some words.
func expect_error(words, action):
	_expecting = true
	await action.call()
	_expecting = false
	var found := errors.filter(func(line): return words in line)
	errors.assign(errors.filter(func(line): return words not in line))
	expect(found, "an error with '%s'" % words)


func until(condition):
	awaited = "%s:%d" % [get_stack()[1].source, get_stack()[1].line]
	while not condition.call():
		await get_tree().process_frame


func ticks(count):
	for i in count:
		await get_tree().physics_frame


static func make(kind, settings = {}, children = []):
	var object = kind.new()
	for key in settings:
		if object.get(key) is Array:
			object.get(key).assign(settings[key])
		else:
			object.set(key, settings[key])
	for child in children:
		object.add_child(child, true)
	return object


static func sync(settings = {}):
	return make(AfterimageSynchronizer, settings.merged({"name": "Sync"}))


static func picked(path, settings = {}):
	return make(AfterimageProperty, settings.merged({"path": path}))


static func pack(file, root):
	var scene := PackedScene.new()
	for node in root.find_children("*", "", true, false):
		node.owner = node.owner if node.owner else root
	scene.pack(root)
	scene.take_over_path("res://test/%s.tscn" % file)
	root.free()
	return scene


## Packs a scene that every end may spawn.
func spawnable(file, root):
	scenes.append(pack(file, root))
	return scenes.back()


func add_end(endpoint):
	var spawner = make(AfterimageSpawner, {"name": "Spawner", "spawn_path": ^"../Things", "scenes": scenes})
	var end = make(SubViewport, {"own_world_3d": true}, [endpoint, make(Node, {"name": "Things"}), spawner])
	furnish.call(end)
	add_child(end)
	return endpoint


func host(settings = {}):
	server = add_end(make(AfterimageServer, settings.merged({"address": "127.0.0.1:0"})))
	equal(server.start(), OK)


## Its clients have a round trip of 100 ms, and lose 5% each way.
func host_behind_relay(settings = {}):
	relay = Process.peer(["relay", "100ms", "0.05"])
	host(settings.merged({"public_addresses": PackedStringArray([relay.first_line])}))
	relay.ask("to " + server.get_udp_address().get_slice(":", 1))


func start_client(settings = {}):
	var url := server.get_url() if server else ""
	var client = add_end(make(AfterimageClient, settings.merged({"url": url, "extra_options": {"transport": "udp"} as Dictionary[String, Variant]})))
	equal(client.start(), OK)
	return client


func join(settings = {}):
	var client = start_client(settings)
	awaited = "a join"
	await client.loaded
	return client


func spawn(scene, settings = {}, owned_by = null):
	var node = scene.instantiate()
	for key in settings:
		node.set(key, settings[key])
	if owned_by:
		node.get_node("Sync").owner_id = owned_by if owned_by is int else owned_by.get_peer_id()
	things(server).add_child(node)
	return node


static func things(endpoint):
	return endpoint.get_node("../Things")


## Returns a client's copy of one of the server's nodes, or null.
func copy(client, node):
	return client.get_parent().get_node_or_null(server.get_parent().get_path_to(node))


func seen(client, node):
	await until(func(): return copy(client, node) != null)
	return copy(client, node)
