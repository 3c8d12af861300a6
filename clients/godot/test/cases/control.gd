extends "../fixture.gd"
## Calls, signals, authority and the connection.

@warning_ignore_start("untyped_declaration", "unsafe_property_access", "unsafe_method_access", "unsafe_call_argument")


func _thing(settings = {}):
	return spawnable("thing", make(Thing, {}, [sync(settings)]))


func test_calls_follow_their_annotations_and_go_only_to_viewers():
	var scene = _thing({"signals": PackedStringArray(["rang"])})
	furnish = func(end): end.add_child(make(Thing, {"name": "Lobby"}))
	host()
	var ann = await join()
	var bob = await join()
	var thing = spawn(scene)
	thing.order.rpc("at the spawn")
	var anns = await seen(ann, thing)
	var bobs = await seen(bob, thing)
	var a = ann.get_peer_id()
	await until(func(): return anns.heard and bobs.heard)

	anns.order.rpc("not allowed")
	anns.say.rpc_id(bob.get_peer_id(), "to bob")
	await until(func(): return bobs.heard.size() == 2)
	equal([thing.heard, bobs.heard], [[], [[1, "at the spawn"], [a, "to bob"]]])
	for method in ["shout", "hint"]:
		while not thing.heard.has([a, method]):
			anns.rpc_id(1, method, method)
			await ticks(2)
	expect(bobs.heard.size() == 2, bobs.heard)

	ann.get_node("../Lobby").say.rpc({"no": ["entity"]})
	await until(func(): return bob.get_node("../Lobby").heard == [[a, {"no": ["entity"]}]])

	thing.get_node("Sync").set_visibility_for(a, false)
	await until(func(): return not copy(ann, thing))
	var before = server.get_peer_stats(a).bytes_sent
	thing.order.rpc(Crypto.new().generate_random_bytes(20000))
	thing.rang.emit(2, "ding")
	equal(await bobs.rang, [2, "ding"])
	expect(server.get_peer_stats(a).bytes_sent - before < 10000, "it was not sent the call")

	await expect_error("needs an @rpc", server.get_node("../Lobby").rpc.bind("_note", 1))


func test_the_last_calls_of_a_node_arrive_before_it_goes():
	var scene = _thing()
	host_behind_relay()
	var client = await join()
	await until(func(): return client.get_stats().round_trip > 0.09)
	var heard := []
	client.get_node("../Spawner").despawned.connect(func(node): heard.append(node.heard.size()))
	for i in 100:
		var thing = spawn(scene)
		await ticks(i % 2 * 2) # every other one lasts less than a tick
		thing.order.rpc("last")
		thing.say.rpc("words")
		thing.free()
	await until(func(): return heard.size() == 100)
	equal(heard, range(100).map(func(_i): return 2))
	equal(things(await join()).get_child_count(), 0)
	await until(func(): return server.get_stats().entities == 0)


func test_a_game_with_an_input_synchronizer_moves_over_by_changing_types():
	var script := GDScript.new()
	script.source_code = "@tool\nextends AfterimageSynchronizer\nvar direction := Vector2()\nfunc _enter_tree() -> void: pass"
	script.reload()
	var input = make(script, {"name": "Input", "root_path": ^".", "properties": [picked("direction")]})
	var scene = pack("player", make(Thing, {}, [input, sync()]))
	furnish = func(end): # as the editor's Change Type does
		var old = make(MultiplayerSpawner, {"spawn_path": ^"../Things"})
		old.add_spawnable_scene(scene.resource_path)
		for info in old.get_property_list().filter(func(p): return p.usage & PROPERTY_USAGE_STORAGE and p.name != "script"):
			end.get_node("Spawner").set(info.name, old.get(info.name))
		old.free()
	host({"view_radius": 10.0})
	server.multiplayer.peer_connected.connect(func(id):
		spawn(scene, {"name": str(id), "position": Vector3(100, 0, 0)}).get_node("Input").set_multiplayer_authority(id)
	)
	var client = await join()
	var player = things(server).get_node(str(client.multiplayer.get_unique_id()))
	var own = await seen(client, player)
	await until(own.get_node("Input").is_multiplayer_authority)
	own.get_node("Input").direction = Vector2.UP
	await until(func(): return player.get_node("Input").direction == Vector2.UP)
	expect(player.is_multiplayer_authority() and not own.is_multiplayer_authority())


func test_an_autoloaded_server_outlasts_a_change_of_scene():
	var level = pack("level", make(Thing, {"name": "Level"}, [sync()]))
	server = make(AfterimageServer, {"address": "localhost:0", "later_scenes": [level], "autostart": true})
	get_tree().root.add_child(server)
	await until(server.is_running)
	for i in 2:
		get_tree().change_scene_to_packed(level)
		await get_tree().scene_changed
		await until(func(): return server.get_stats().entities == 1 and get_tree().current_scene.get_node("Sync")._binding)
	get_tree().unload_current_scene()
	server.free()


func test_authority_is_handed_over_judged_and_taken_back():
	var scene = _thing()
	host_behind_relay()
	var ann = await join()
	var bob = await join()
	var thing = spawn(scene, {"limit": 5.0})
	var anns = await seen(ann, thing)
	var bobs = await seen(bob, thing)
	thing.get_node("Sync").set_authority(ann.get_peer_id())
	await until(func(): return anns.is_multiplayer_authority() and bobs.get_multiplayer_authority() == ann.get_peer_id())
	expect(not thing.is_multiplayer_authority())
	anns.rotation = Vector3(0.4, 1, 0.2)
	anns.speed = Vector3(2, 0, 0)
	var last := 0.0
	while anns.position.x < 2:
		await ticks(1)
		expect(anns.position.x >= last, "it was pulled back from %f to %f" % [last, anns.position.x])
		last = anns.position.x
	anns.speed = Vector3.ZERO
	await until(func(): return absf(bobs.position.x - last) < 0.05 and bobs.quaternion.angle_to(anns.quaternion) < 0.005)
	anns.order.rpc("by authority")
	await until(func(): return bobs.heard)

	anns.position.x = 100
	await until(func(): return anns.position.x < 5)
	expect(thing.position.x < 5, "it was rejected")
	thing.position.y = 7
	await until(func(): return is_equal_approx(anns.position.y, 7))

	thing.get_node("Sync").set_authority(bob.get_peer_id())
	await until(func(): return bobs.is_multiplayer_authority() and not anns.is_multiplayer_authority())
	bobs.position.z = 1
	await until(func(): return is_equal_approx(anns.position.z, 1))
	bob.stop()
	await until(func(): return thing.is_multiplayer_authority() and anns.get_multiplayer_authority() == 1)


func test_authority_at_the_spawn_makes_an_owner():
	var scene = _thing()
	host()
	var client = await join()
	var thing = spawn(scene)
	thing.set_multiplayer_authority(client.get_peer_id())
	var own = await seen(client, thing)
	await until(own.is_multiplayer_authority)
	expect(own.get_node("Sync").is_owned())
	server.kick(client.get_peer_id(), "bye")
	equal(await client.disconnected, "bye")
	await until(func(): return things(server).get_child_count() + things(client).get_child_count() == 0)
	expect(not client.multiplayer.is_server())


func test_a_join_is_approved_over_tls_and_a_client_can_start_again():
	var temporary := DirAccess.create_temp("afterimage")
	var key := Crypto.new().generate_rsa(2048)
	var folder := temporary.get_current_dir() + "/"
	key.save(folder + "test.key")
	var arguments := "req -x509 -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -key".split(" ")
	equal(OS.execute("openssl", Array(arguments) + [folder + "test.key", "-out", folder + "test.crt"]), 0)
	host({"tls_certificate": folder + "test.crt", "tls_key": folder + "test.key"})
	server.join_requested.connect(func(ticket, credentials):
		await ticks(3)
		if credentials == "secret":
			server.admit(ticket, "ann")
		else:
			server.refuse(ticket, "wrong password")
	)
	var client = start_client({"credentials": "guess"})
	await expect_error("TLS handshake error", func():
		expect("certificate" in await client.connection_failed)
		await until(func(): return errors)
	)
	client.trusted_certificates = folder + "test.crt"
	client.start()
	expect("wrong password" in await client.connection_failed)
	client.credentials = "secret"
	client.start()
	await client.multiplayer.connected_to_server
	equal([server.get_account(client.get_peer_id()), server.multiplayer.get_peers()], ["ann", PackedInt32Array([2])])
	server.stop("closing time")
	equal(await client.disconnected, "closing time")


func test_a_game_may_stop_from_within_a_signal():
	var scene = _thing()
	host()
	for i in 3:
		spawn(scene)
	var client = start_client()
	client.get_node("../Spawner").spawned.connect(func(_node): client.stop())
	await until(func(): return not client.is_running() and things(client).get_child_count() == 0)
	server.peer_connected.connect(func(_id): server.stop("full"))
	client.start()
	await until(func(): return not client.is_running())
	server.peer_connected.disconnect(server.peer_connected.get_connections()[0].callable)
	equal(server.start(), OK)
	equal(things(await join()).get_child_count(), 3)


func test_a_paused_tree_pauses_the_game_but_not_the_connection():
	host()
	var client = await join()
	get_tree().paused = true
	await until(client.is_server_paused)
	await join()
	get_tree().paused = false
	await until(func(): return not client.is_server_paused())


func test_monitors_and_the_inspector_show_the_game():
	var scene = _thing()
	host({"inspector_address": "localhost:0"})
	spawn(scene)
	var client = await join({"simulated_round_trip": 200})
	await until(func(): return Performance.get_custom_monitor("Afterimage client/Round trip (ms)") > 190)
	await until(func(): return Performance.get_custom_monitor("Afterimage server/Sent (kB a second)") > 0)
	equal(Performance.get_custom_monitor("Afterimage client/Entities"), 1.0)
	var request := HTTPRequest.new()
	add_child(request)
	request.request(server.get_inspector_url() + "/?part=reading")
	var response = await request.request_completed
	expect(response[1] == 200 and "thing.tscn" in response[3].get_string_from_utf8(), response)
	client.stop()
	expect(not Performance.has_custom_monitor("Afterimage client/Entities"))
