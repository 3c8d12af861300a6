extends SceneTree
## The benchmark's server. It takes "godot" or "afterimage", a count of walkers and the relay's address, and prints its
## UDP port and its URL.

@warning_ignore_start("untyped_declaration", "unsafe_property_access", "unsafe_method_access", "unsafe_call_argument")

const World := preload("world.gd")
## It stops by itself, in case the benchmark is interrupted.
const LIFETIME := 60.0


func _initialize():
	var args := OS.get_cmdline_user_args()
	Engine.physics_ticks_per_second = World.TICK_RATE
	Engine.max_fps = World.TICK_RATE
	await process_frame
	var world := World.new(AfterimageServer.new() if args[0] == "afterimage" else null)
	root.add_child(world)
	if world.endpoint:
		var server: AfterimageServer = world.endpoint
		server.address = "127.0.0.1:0"
		server.public_addresses = [args[2]]
		server.start()
		print(server.get_udp_address().get_slice(":", 1), " ", server.get_url())
	else:
		var peer := ENetMultiplayerPeer.new()
		peer.set_bind_ip("127.0.0.1")
		peer.create_server(0)
		world.use_peer(peer)
		print(peer.host.get_local_port(), " -")
	create_timer(LIFETIME).timeout.connect(quit)
	world.populate(int(args[1]))
