extends SceneTree
## Measures a server beside Godot's own, and a client's frame. It takes "server" or "client" for one alone.
##
## Each server is a process of its own, behind a relay that counts its bytes. Of its clients, which are in this process,
## one has nodes. Godot's others only read their packets, and ours draw a MultiMesh, so that two cores keep up.

@warning_ignore_start("untyped_declaration", "unsafe_property_access", "unsafe_method_access", "unsafe_call_argument")

const Process := preload("../test/process.gd")
const World := preload("world.gd")

const WALKERS := 1000
const CLIENTS := 20
const CLIENTS_WALKERS := 2000
const ROUNDS := 3
const SECONDS := 6.0

var _project := ProjectSettings.globalize_path("res://")
var _relay: Process
var _server: Process
var _drained: Array[ENetMultiplayerPeer] = []


func _initialize():
	var only := "".join(OS.get_cmdline_user_args())
	Engine.physics_ticks_per_second = World.TICK_RATE
	await process_frame
	if only != "client":
		await _compare_servers()
	if only != "server":
		for drawn_as in ["nodes", "instances"]:
			_time_client([OS.get_executable_path(), "--path", _project, "bench/client.tscn"], drawn_as)
			_time_client([_project + "build/release/client"], drawn_as)
	quit()


func _process(_delta):
	for peer in _drained:
		peer.poll()
		while peer.get_available_packet_count() > 0:
			peer.get_packet()


func _compare_servers():
	print("%d walkers and %d clients, at %d ticks a second" % [WALKERS, CLIENTS, World.TICK_RATE])
	Engine.max_fps = World.TICK_RATE
	for i in ROUNDS:
		var theirs = await _measure("godot")
		var ours = await _measure("afterimage")
		print("  %.1f times fewer bytes, and %.2f of the CPU" % [theirs.bytes / ours.bytes, ours.cpu / theirs.cpu])


func _measure(system):
	var world: World = await _start(system)
	for i in CLIENTS - 1:
		if system == "godot":
			_drained.append(_enet_client())
		else:
			_join(World.new_multimesh())
	await create_timer(3).timeout
	var before := _read_meters()
	await create_timer(SECONDS).timeout
	var used := _read_meters() - before
	var figures := {"bytes": used.y / used.x / CLIENTS, "cpu": used.z / used.x / World.TICK_RATE}
	var connected := _drained.filter(func(peer): return peer.get_connection_status() == MultiplayerPeer.CONNECTION_CONNECTED).size()
	connected += root.get_children().filter(func(end): return end.multiplayer.get_peers().has(1)).size()
	if connected != CLIENTS:
		push_error("%d clients are connected" % connected)

	var error = await _find_error(world)
	print("  %-10s %7.1f kB/s to a client, %5.2f ms of CPU a tick; at rest, off by up to %.4f m and %.3f degrees" % [
		system, figures.bytes / 1000, figures.cpu * 1000, error.x, rad_to_deg(error.y)
	])
	_stop()
	return figures


## Returns the time, the server's bytes on the wire, and the CPU time of all its threads.
func _read_meters() -> Vector3:
	const CLOCK_TICKS := 100.0
	var stat := FileAccess.open("/proc/%d/stat" % _server.pid, FileAccess.READ).get_line().get_slice(") ", 1).split(" ")
	return Vector3(Time.get_ticks_msec() / 1000.0, float(_relay.ask("")), (float(stat[11]) + float(stat[12])) / CLOCK_TICKS)


func _find_error(world: World):
	world.halt.rpc_id(1)
	while world.truth.is_empty():
		await process_frame
	await create_timer(1).timeout
	var worst := Vector2.ZERO
	for i in world.truth.size():
		var walker: Node3D = world.crowd.get_node(str(i))
		var place := world.truth[i]
		var distance := walker.position.distance_to(Vector3(place.x, place.y, place.z))
		worst = worst.max(Vector2(distance, absf(angle_difference(walker.rotation.y, place.w))))
	return worst


## A player's machine would not run the server too, so the client has a core to itself.
func _time_client(program, drawn_as):
	_start_server("afterimage", CLIENTS_WALKERS)
	for pid in [_server.pid, _relay.pid]:
		OS.execute("taskset", ["-apc", "1", str(pid)])
	var output := []
	OS.execute("taskset", ["-c", "0"] + program + ["--headless", "--no-header", "--", _server.first_line.get_slice(" ", 1), drawn_as], output, true)
	print(output[0].strip_edges())
	_stop()


func _start_server(system, count):
	_relay = Process.peer(["relay", "0s", "0"])
	var args := ["--headless", "--no-header", "--path", _project, "--script", "bench/server.gd", "--", system, str(count), _relay.first_line]
	_server = Process.new(OS.get_executable_path(), args)
	_relay.ask("to " + _server.first_line.get_slice(" ", 0))


## Returns the world of the first client, once that has every walker.
func _start(system):
	_start_server(system, WALKERS)
	var world: World = _join(null) if system == "afterimage" else World.new(null)
	if system == "godot":
		root.add_child(world)
		world.use_peer(_enet_client())
	while world.crowd.get_child_count() < WALKERS:
		await process_frame
	return world


func _join(multimesh):
	var client := AfterimageClient.new()
	var world := World.new(client, multimesh)
	client.url = _server.first_line.get_slice(" ", 1)
	client.extra_options["transport"] = "udp"
	root.add_child(world)
	client.start()
	return world


func _enet_client():
	var peer := ENetMultiplayerPeer.new()
	peer.create_client("127.0.0.1", int(_relay.first_line.get_slice(":", 1)))
	return peer


func _stop():
	_drained.clear()
	for world: World in root.get_children():
		var path := world.get_path()
		var is_godots := world.endpoint == null
		world.free()
		if is_godots:
			set_multiplayer(null, path)
	_server = null
	_relay = null
