extends "../fixture.gd"
## Whole games, through a relay that gives 100 ms and 5% loss.

@warning_ignore_start("untyped_declaration", "unsafe_property_access", "unsafe_method_access", "unsafe_call_argument")

## So that the server believes a screen that a stall of the machine has left behind.
var _trusting := {"rewind_window": 2.0, "extra_options": {"rewindSlack": 2} as Dictionary[String, Variant]}


func _hero():
	var shape = make(CollisionShape3D, {"name": "Shape", "shape": CapsuleShape3D.new()})
	return spawnable("hero", make(Hero, {}, [shape, sync({"input_script": Pad, "hitboxes": [^"../Shape"]})]))


static func _block(at, size, tilt = 0.0):
	var shape = make(CollisionShape3D, {"shape": make(BoxShape3D, {"size": size})})
	return make(StaticBody3D, {"position": at, "rotation": Vector3(0, 0, tilt)}, [shape])


## Godot Physics meets separate shapes in an order that changes from frame to frame, so for it the course is one mesh.
static func _add_course(end, as_one_mesh = not OS.has_feature("jolt")):
	var blocks := [
		_block(Vector3(0, -1.5, 0), Vector3(200, 1, 200)),
		_block(Vector3(4, -0.9, 0), Vector3(5, 1, 200), 0.4),
		_block(Vector3(12, 0, 0), Vector3(1, 20, 200)),
	]
	if as_one_mesh:
		var mesh := ConcavePolygonShape3D.new()
		for block in blocks:
			mesh.set_faces(mesh.get_faces() + block.transform * make(BoxMesh, {"size": block.get_child(0).shape.size}).get_faces())
			block.free()
		blocks = [make(StaticBody3D, {}, [make(CollisionShape3D, {"shape": mesh})])]
	blocks.map(end.add_child)


## Returns a client of a game whose one scene is the hero.
func _join_course(course = _add_course):
	_hero()
	furnish = course
	host_behind_relay()
	return await join()


## Returns a function that tells whether a client has been corrected since. Only a late input may be the cause.
func _watch_corrections(client):
	var before = client.get_stats().corrections
	return func():
		var stats = client.get_stats()
		expect(stats.corrections == before or stats.misprediction.guessed, stats.misprediction)
		return stats.corrections > before


func _rest(client, hero, own):
	own.drive = func(input): input.move = Vector2.ZERO
	await until(func(): return hero.is_on_floor() and hero.velocity.length() < 0.01)
	hero.position = Vector3.ZERO
	hero.get_node("Sync").teleport()
	await until(func(): return own.position.length() < 0.01 and client.get_stats().round_trip > 0.09)
	await ticks(30)


func test_two_clients_play_with_a_late_join_and_a_resume():
	var thing = spawnable("thing", make(Thing, {}, [sync({"properties": [picked("position"), picked("title")]})]))
	host_behind_relay()
	var left := []
	server.peer_disconnected.connect(func(id, _reason): left.append(id))
	var ann = await join()
	var walker = spawn(thing, {"position": Vector3(0, 2, 0), "title": "first"})
	var anns = await seen(ann, walker)
	equal(anns.at_ready, {"position": Vector3(0, 2, 0), "title": "first"})

	walker.title = "second"
	walker.speed = Vector3(3, 0, 0)
	await until(func(): return anns.position.x > 3)
	var bob = await join()
	var bobs = copy(bob, walker)
	expect(bobs.at_ready.position.x > 3 and bobs.at_ready.title == "second", bobs.at_ready)

	await get_tree().process_frame
	var start = walker.position.x - 3 * (server.get_tick() / 60.0)
	var last := 0.0
	for frame in 300:
		await get_tree().process_frame
		var error = bobs.position.x - (start + 3 * bob.get_render_time() / 60)
		expect(absf(error) < 0.02 and bobs.position.x > last - 0.005, "frame %d is off by %f" % [frame, error])
		last = bobs.position.x

	anns.say.rpc("hello")
	await until(func(): return bobs.heard)
	for each in [anns, walker, bobs]:
		equal(each.heard, [[ann.get_peer_id(), "hello"]])

	relay.ask("cut")
	walker.title = "third"
	for i in 50:
		walker.order.rpc(i)
	await until(func(): return anns.heard.size() == 51 and bobs.heard.size() == 51 and anns.title == "third")
	equal(anns.heard.slice(1), range(50).map(func(i): return [1, i]))
	expect(left.is_empty() and copy(ann, walker) == anns, "nobody left, and nothing respawned")

	walker.queue_free()
	await until(func(): return things(ann).get_child_count() + things(bob).get_child_count() == 0)


func test_a_3d_body_takes_slopes_walls_and_jumps_with_no_correction():
	var client = await _join_course()
	var hero = spawn(scenes[0], {}, client)
	var own = await seen(client, hero)
	var is_clean := false
	while not is_clean: # an input that was late, as when the machine stalls, spoils a run
		await _rest(client, hero, own)
		var corrected = _watch_corrections(client)
		hero.touched.clear()
		own.first_runs.clear()
		own.drive = func(input):
			input.move = Vector2(1, 0.3)
			input.jump = own.position.x > 7 and Engine.get_physics_frames() % 11 == 0
		await until(func(): return own.position.x > hero.position.x + 0.2 or hero.position.x > 10)
		expect(hero.position.x <= 10, "it runs ahead of the server")
		await until(func(): return corrected.call() or hero.touched.has_all(["slope", "wall", "jump", "wall jump"]))
		var until_tick := server.get_tick() + 60
		await until(func(): return corrected.call() or server.get_tick() > until_tick)
		is_clean = not corrected.call()
	equal(own.first_runs, range(own.first_runs[0], own.first_runs.back() + 1))


func test_a_3d_body_on_separate_shapes_ends_where_the_server_has_it():
	var client = await _join_course(_add_course.bind(false))
	var hero = spawn(scenes[0], {}, client)
	var own = await seen(client, hero)
	own.drive = func(input): input.move = Vector2(1, 0.3)
	await until(func(): return hero.touched.has_all(["slope", "wall"]))
	own.drive = func(input): input.move = Vector2.ZERO
	await until(func(): return hero.velocity.length() < 0.001 and own.position.distance_to(hero.position) < 0.02)


func test_a_3d_body_replays_rightly_after_a_push():
	var client = await _join_course()
	var hero = spawn(scenes[0], {}, client)
	var own = await seen(client, hero)
	var is_clean := false
	while not is_clean: # it runs again only if an input was late, or too few ticks were replayed to compare
		await _rest(client, hero, own)
		own.drive = func(input): input.move = Vector2.RIGHT
		await until(func(): return hero.position.x > 1)
		var before = client.get_stats().corrections
		var pushed_at := server.get_tick()
		hero.position.z += 0.5
		hero.velocity.y = 1.5 # it lands within the replay
		await until(func(): return client.get_stats().corrections > before)
		var replayed = own.path.duplicate()
		var corrected = _watch_corrections(client)
		var was_guessed = client.get_stats().misprediction.guessed
		await until(func(): return corrected.call() or hero.position.x > 10)
		var ticks_after = replayed.keys().filter(func(tick): return tick > pushed_at + 4 and replayed[tick].x < 2.3)
		is_clean = not corrected.call() and not was_guessed and ticks_after.size() > 2
		for tick in ticks_after if is_clean else []:
			expect(replayed[tick].distance_to(hero.path[tick]) < 0.001, "tick %d was replayed as it ran" % tick)
		expect(not is_clean or own.position.z > 0.49, "the push shows")


func test_a_3d_shot_hits_what_was_on_screen():
	var hero_scene = _hero()
	var head = make(CollisionShape3D, {"name": "Head", "position": Vector3(0, 0, 1), "shape": make(SphereShape3D, {"radius": 0.15})})
	var body = make(StaticBody3D, {"name": "Body"}, [head])
	var runner_scene = spawnable("runner", make(Thing, {}, [body, sync({"hitboxes": [^"../Body/Head"]})]))
	furnish = _add_course
	host_behind_relay(_trusting)
	var client = await join()
	var hero = spawn(hero_scene, {}, client)
	var runner = spawn(runner_scene, {"position": Vector3(-10, 0, 0), "speed": Vector3(0, 0, 5)})
	var own = await seen(client, hero)
	var drawn = (await seen(client, runner)).get_node("Body/Head")
	get_tree().physics_frame.connect(runner.rotate_y.bind(0.05))
	await _rest(client, hero, own)

	var shoot = func(aim):
		hero.shots.clear()
		own.drive = func(input):
			input.aim = aim.call()
			input.fire = true
			own.drive = func(_input): pass
		await until(func(): return hero.shots)
		return hero.shots[0]
	for shot in 10:
		var hit = await shoot.call(func(): return drawn.global_position)
		equal([hit.get("collider"), hit.get("hitbox")], [runner, runner.get_node("Body/Head")])
		expect(hit.position.distance_to(hit.hitbox.global_position) > 0.3, "it has moved on since")

	var wall = _block(Vector3(-5, 0, 0), Vector3(1, 20, 2000))
	server.add_sibling(wall)
	var stopped = await shoot.call(func(): return drawn.global_position)
	expect(stopped.collider == wall and stopped.hitbox == null and is_equal_approx(stopped.position.x, -4.5), stopped)
	equal(await shoot.call(func(): return Vector3(0, 50, 0)), {})


func test_a_2d_body_is_predicted_and_its_shot_is_rewound():
	var box = func(size): return make(CollisionShape2D, {"name": "Shape", "shape": make(RectangleShape2D, {"size": size})})
	var hero_scene = spawnable("hero", make(preload("../game/hero_2d.gd"), {}, [box.call(Vector2(20, 20)), sync({"input_script": Pad})]))
	var bird_scene = spawnable("bird", make(Area2D, {}, [box.call(Vector2(10, 10)), sync({"hitboxes": [^"../Shape"]})]))
	furnish = func(end): end.add_child(make(StaticBody2D, {"position": Vector2(0, 30)}, [box.call(Vector2(1e5, 20))]))
	host_behind_relay(_trusting)
	var client = await join()
	var hero = spawn(hero_scene, {}, client)
	var bird = spawn(bird_scene, {"position": Vector2(0, -400)})
	get_tree().physics_frame.connect(bird.translate.bind(Vector2(5, 0)))
	var own = await seen(client, hero)
	var drawn = await seen(client, bird)
	own.drive = func(input):
		input.move = Vector2.RIGHT
		input.aim = Vector3(drawn.position.x, drawn.position.y, 0)
		input.jump = Engine.get_physics_frames() % 20 == 0
		input.fire = Engine.get_physics_frames() % 20 == 10
	await until(func(): return hero.jumps > 0)
	var is_clean := false
	while not is_clean:
		var corrected = _watch_corrections(client)
		hero.jumps = 0
		await until(func(): return corrected.call() or hero.jumps >= 3)
		is_clean = not corrected.call()
	await until(func(): return hero.shots.size() >= 5)
	equal(hero.shots.filter(func(hit): return hit.get("collider") != bird), [])
	await until(func(): return own.position.x > hero.position.x + 10)


func test_a_hosting_player_steps_and_shoots_in_3d_on_the_servers_nodes():
	var scene = _hero()
	furnish = _add_course
	host({"host_plays": true})
	equal(await server.peer_connected, 1)
	var client = await join()
	var hosts = spawn(scene, {}, 1)
	var guests = spawn(scene, {"position": Vector3(-20, 0, 0)}, client)
	var drawn = await seen(client, hosts)
	hosts.drive = func(input): input.move = Vector2.LEFT if hosts.position.x > -3 else Vector2.ZERO
	await until(func(): return drawn.position.x < -2.9)
	expect(hosts.get_node("Sync").is_owned() and not drawn.get_node("Sync").is_owned() and drawn.get_node("Sync").owner_id == 1)
	expect(copy(client, guests).get_node("Sync").is_owned() and is_equal_approx(guests.position.x, -20))
	hosts.drive = func(input):
		input.aim = guests.position
		input.fire = true
		hosts.drive = func(_input): pass
	await ticks(5)
	equal(hosts.shots.map(func(hit): return hit.collider), [guests])
	client.stop()
	await until(func(): return things(server).get_child_count() == 1)
	equal(server.get_peers(), PackedInt32Array([1]))


func test_a_client_plays_against_a_go_server():
	var temporary := DirAccess.create_temp("afterimage")
	var schema_file := temporary.get_current_dir().path_join("schema.json")
	var go = Process.peer(["server", schema_file])
	var fields = ["position", "rotation", "hit_points", "cargo", "ammo"].map(picked)
	spawnable("ship", make(preload("../game/ship.gd"), {}, [sync({"properties": fields, "input_script": preload("../game/stick.gd")})]))
	var settings := {"url": go.first_line, "server_schema": schema_file}
	var client = await join(settings.merged({"simulated_round_trip": 100, "simulated_loss": 5}))
	await until(func(): return things(client).get_child_count() == 1)
	var own = things(client).get_child(0)
	expect(own.get_node("Sync").is_owned() and absf(own.rotation.y - 1) < 0.002, own.rotation)
	equal([own.hit_points, own.cargo, own.ammo], [9, ["tea"], {"shot": 3}])

	var watcher = await join(settings)
	var drawn = things(watcher).get_children().filter(func(ship): return not ship.get_node("Sync").is_owned())[0]
	own.drive = func(input): input.speed = 4.0
	await until(func(): return drawn.position.x > 2 and client.get_stats().round_trip > 0.09)
	var is_clean := false
	while not is_clean:
		var corrected = _watch_corrections(client)
		var hit_points = drawn.hit_points
		own.drive = func(input):
			input.fire = true
			own.drive = func(_input): pass
		await until(func(): return drawn.hit_points == hit_points - 1)
		await ticks(30)
		is_clean = not corrected.call()
	await until(func(): return own.position.x > drawn.position.x + 0.3)

	client.send_message("Chat", {"Text": "hi", "From": own})
	var heard = await watcher.message_received
	expect(heard[0] == "Chat" and heard[1].Text == "hi!" and watcher.get_entity_node(heard[1].From) == drawn, heard)
	equal(await client.ask("Buy", {"Count": 2}), {"reply": {"Prices": [0.5, 2.0]}})
	equal(await client.ask("Buy", {}), {"error": "buy at least one"})
	await expect_error("none of its fields", client.send_message.bind("Chat", {"text": "hi"}))


func test_a_player_of_the_demo_shoots_a_walker():
	var ends := []
	for i in 2:
		ends.append(preload("res://demo/main.tscn").instantiate())
		add_child(make(SubViewport, {"own_world_3d": true}, [ends[i]]))
	ends[0].server.address = "localhost:0"
	ends[0].host(false)
	ends[1].join(ends[0].server.get_url())
	await until(func(): return ends[1].get_node("Players").get_child_count() == 1)
	var player = ends[1].get_node("Players").get_child(0)
	var walker = ends[0].get_node("Crowd").get_child(0)
	await until(func(): return ends[1].get_node("CrowdSpawner").multimesh.visible_instance_count > 50)
	walker.set_physics_process(false)
	while player.score == 0:
		walker.position = player.position * Vector3(1, 0, 1) - 3 * player.basis.z
		player.trigger = true
		await ticks(20)
