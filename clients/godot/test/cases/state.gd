extends "../fixture.gd"
## Properties, spawning and visibility.

@warning_ignore_start("untyped_declaration", "unsafe_property_access", "unsafe_method_access", "unsafe_call_argument")


func _thing(settings = {}, children = []):
	return spawnable("thing", make(Thing, {}, children + [sync(settings)]))


func test_every_sort_of_property_arrives_and_follows():
	var values := {
		"health": -(1 << 40), "fuel": 0.1, "alive": true, "title": "Zoë", "state": &"idle", "tint": Color(1, 0.5, 0),
		"cell": Vector2i(3, -4), "bytes": PackedByteArray([0, 255]), "items": ["a"] as Array[String],
		"ammo": {"shot": 2} as Dictionary[String, int], "anything": Rect2(1, 2, 3, 4), "visible": false,
	}
	var paths = values.keys() + ["friend", "transform", "Head:rotation:x"]
	var scene = _thing({"properties": paths.map(picked)}, [make(Node3D, {"name": "Head"})])
	host()
	var thing = spawn(scene, values)
	thing.transform = Transform3D(Basis.from_euler(Vector3(1.5, 2, -1)).scaled(2 * Vector3.ONE), Vector3(1, 2, 3))
	thing.get_node("Head").rotation.x = -0.5
	thing.friend = spawn(scene)
	var client = await join()
	var drawn = copy(client, thing)
	for key in values:
		equal(drawn.get(key), values[key])
	equal(drawn.friend, copy(client, thing.friend))
	expect(drawn.quaternion.angle_to(thing.quaternion) < 0.003 and drawn.scale.is_equal_approx(thing.scale), drawn.transform)
	expect(absf(drawn.get_node("Head").rotation.x + 0.5) < 0.001 and drawn.position.is_equal_approx(thing.position))

	drawn.healths.clear()
	thing.items.append("b")
	thing.bytes[0] = 7
	thing.friend = null
	thing.speed = Vector3.ONE
	await until(func(): return drawn.items == ["a", "b"] and drawn.bytes[0] == 7 and not drawn.friend and drawn.position.x > 1.2)
	equal(drawn.healths, [])


func test_step_range_audience_and_delivery_hold():
	var scene = _thing({"properties": [
		picked("position", {"step": 0.5}),
		picked("fuel", {"minimum": 0, "maximum": 10, "step": 1, "audience": AfterimageProperty.Audience.OWNER}),
		picked("items", {"audience": AfterimageProperty.Audience.TEAM}),
		picked("title", {"delivery": AfterimageProperty.Delivery.SPAWN_ONLY}),
		picked("health", {"delivery": AfterimageProperty.Delivery.EVERY_CHANGE}),
	], "team": "red"})
	host({"send_rate": 10})
	var ann = await join()
	var bob = await join()
	var thing = spawn(scene, {"position": Vector3(1.3, 0, 0), "fuel": 3.4, "title": "old", "items": ["map"] as Array[String]}, ann)
	var anns = await seen(ann, thing)
	var bobs = await seen(bob, thing)
	equal([anns.position.x, anns.fuel, anns.items, bobs.fuel, bobs.items], [1.5, 3.0, ["map"], 0.0, []])
	server.set_peer_zones(bob.get_peer_id(), ["red"])
	await until(func(): return bobs.items == ["map"])
	bobs.healths.clear()
	thing.title = "new"
	for health in 10:
		await ticks(1)
		thing.health = health
	await until(func(): return bobs.health == 9)
	equal([bobs.healths, bobs.title], [range(10), "old"])


func test_a_replication_config_is_taken_over():
	var config := SceneReplicationConfig.new()
	for path in [^".:position", ^".:title", ^".:fuel"]:
		config.add_property(path)
	config.property_set_replication_mode(^".:title", SceneReplicationConfig.REPLICATION_MODE_NEVER)
	config.property_set_replication_mode(^".:fuel", SceneReplicationConfig.REPLICATION_MODE_NEVER)
	config.property_set_spawn(^".:fuel", false)
	var scene = _thing({"replication_config": config})
	host()
	var thing = spawn(scene, {"title": "old", "fuel": 1.0})
	var drawn = copy(await join(), thing)
	thing.title = "new"
	thing.position.x = 1
	await until(func(): return drawn.position.x == 1)
	equal([drawn.title, drawn.fuel], ["old", 0.0])
	equal(copy(await join(), thing).title, "new")
	var synchronizer = thing.get_node("Sync")
	synchronizer.take_over_config()
	equal([synchronizer.replication_config, synchronizer.properties.map(func(p): return p.path)], [null, [".:position", ".:title"]])


func test_a_spawn_function_runs_on_both_ends_and_a_name_can_be_used_again():
	var scene = _thing()
	furnish = func(end):
		end.get_node("Spawner").spawn_function = func(data):
			var made = scene.instantiate()
			made.name = "Same"
			made.title = data.title
			return made
	host()
	var client = await join()
	var events := []
	client.get_node("../Spawner").spawned.connect(func(node): events.append("+%s %s" % [node.name, node.title]))
	client.get_node("../Spawner").despawned.connect(func(node): events.append("-%s" % node.get_node("Sync").was_destroyed()))
	var first = server.get_node("../Spawner").spawn({"title": "a"})
	await seen(client, first)
	first.free()
	server.get_node("../Spawner").spawn({"title": "b"})
	await until(func(): return events.size() == 3)
	equal(events, ["+Same a", "-true", "+Same b"])


func test_a_level_brings_its_own_nodes_and_spawners():
	var thing_scene = pack("thing", make(Thing, {}, [sync()]))
	var door = make(Thing, {"name": "Door"}, [sync({"properties": [picked("position"), picked("alive")]})])
	var inner = make(AfterimageSpawner, {"spawn_path": ^"..", "scenes": [thing_scene]})
	var level_scene = spawnable("level", make(Node3D, {}, [door, inner]))
	host({"view_radius": 10.0})
	var level = spawn(level_scene)
	var thing = thing_scene.instantiate()
	level.add_child(thing)
	level.get_node("Door").alive = true
	var client = await join()
	var drawn_door = await seen(client, level.get_node("Door"))
	expect(not drawn_door.visible and not drawn_door.alive and not copy(client, thing), "with no viewpoint, they are out of view")
	server.look_from(client.get_peer_id(), [Vector3.ZERO])
	await until(func(): return drawn_door.visible and drawn_door.alive and copy(client, thing))
	level.get_node("Door").position.x = 50
	await until(func(): return not drawn_door.visible)

	level.get_node("AfterimageSynchronizer").set_visibility_for(client.get_peer_id(), false)
	await until(func(): return not copy(client, level))
	level.get_node("AfterimageSynchronizer").reset_visibility_for(client.get_peer_id())
	await seen(client, thing)


func test_distance_zones_privacy_and_filters_decide_who_sees():
	var gun = make(Thing, {"name": "Gun"}, [sync({"properties": [picked("title")]})])
	var scene = _thing({}, [gun])
	host({"view_radius": 10.0})
	var client = await join()
	var id = client.get_peer_id()
	var own = spawn(scene, {}, client)
	var other = spawn(scene, {"position": Vector3(20, 0, 0)})
	other.get_node("Gun").title = "secret"
	var s = other.get_node("Sync")
	var deny = func(peer): return peer != id
	await seen(client, own)
	equal(client.get_stats().entities, 2) # the other's gun is seen only with it
	var is_seen := false
	for change in [
		func(): own.position.x = 15,
		func(): s.zones = ["cave"],
		func(): server.set_peer_zones(id, ["cave"]),
		func(): s.public_visibility = false,
		func(): s.set_visibility_for(id, true),
		func(): s.add_visibility_filter(deny),
		func(): s.remove_visibility_filter(deny),
	]:
		change.call()
		is_seen = not is_seen
		await until(func(): return (copy(client, other) != null) == is_seen)
		await until(func(): return not is_seen or copy(client, other).get_node("Gun").title == "secret")


func test_tiers_tolerance_budget_and_dormancy_save_bytes():
	var scene = _thing()
	var sent := {}
	for settings in [{}, {"tiers": {1.0: 0.5} as Dictionary[float, float]}, {"tolerance_distance": 1.0}, {"budget": 2000}, {"dormant": true}]:
		host({} if settings.has("dormant") else settings)
		var client = await join()
		server.look_from(client.get_peer_id(), [Vector3(0, 0, -50)])
		var crowd = range(200).map(func(_i): return spawn(scene))
		await until(func(): return things(client).get_child_count() == 200)
		for thing in crowd:
			thing.get_node("Sync").dormant = settings.has("dormant")
		var before = server.get_stats().bytes_sent
		for tick in 45:
			for thing in crowd:
				thing.position.x = randf() * 0.3
			await ticks(1)
		sent[str(settings.keys())] = server.get_stats().bytes_sent - before
		await get_tree().process_frame
		client.get_parent().free()
		server.get_parent().free()
	var plain = sent["[]"]
	sent.erase("[]")
	expect(sent.values().all(func(bytes): return bytes < plain / 2.0), [plain, sent])


func test_priority_decides_what_a_short_budget_is_spent_on():
	var scene = _thing({"smoothing": AfterimageSynchronizer.Smoothing.SNAP})
	host()
	var client = await join()
	var crowd = range(200).map(func(_i): return spawn(scene))
	await until(func(): return things(client).get_child_count() == 200)
	server.set_peer_budget(client.get_peer_id(), 3000)
	crowd[1].get_node("Sync").priority = 100
	crowd[2].get_node("Sync").set_priority_for(client.get_peer_id(), 100)
	var places := [{}, {}, {}]
	for tick in 120:
		for thing in crowd:
			thing.position.x = randf() * 50
		await ticks(1)
		for i in 3:
			places[i][copy(client, crowd[i]).position.x] = true
	expect(mini(places[1].size(), places[2].size()) > 2 * places[0].size(), places.map(func(seen_at): return seen_at.size()))


func test_a_peer_sees_from_what_it_follows_or_what_another_sees():
	var scene = _thing()
	host({"view_radius": 10.0})
	var ann = await join()
	var bob = await join()
	var far = spawn(scene, {"position": Vector3(100, 0, 0)})
	var farther = spawn(scene, {"position": Vector3(120, 0, 0)})
	server.follow(ann.get_peer_id(), [far.get_node("Sync")])
	server.spectate(bob.get_peer_id(), ann.get_peer_id())
	await seen(bob, far)
	expect(not copy(bob, farther))
	server.set_peer_view_radius(ann.get_peer_id(), 30)
	await seen(bob, farther)


func test_a_multimesh_draws_a_crowd_with_no_nodes():
	var scene = _thing()
	furnish = func(end): end.get_node("Spawner").multimesh = make(MultiMesh, {"transform_format": MultiMesh.TRANSFORM_3D, "use_colors": true})
	host()
	var client = await join()
	var multimesh = client.get_node("../Spawner").multimesh
	var crowd = range(100).map(func(i): return spawn(scene, {"position": Vector3(i, 2, 3), "rotation": Vector3(0.3, 1, 0)}))
	await until(func(): return multimesh.visible_instance_count == 100)
	for i in 99:
		crowd[i].free()
	await until(func(): return multimesh.visible_instance_count == 1)
	var basis = crowd[99].basis
	var want := [basis.x.x, basis.y.x, basis.z.x, 99, basis.x.y, basis.y.y, basis.z.y, 2, basis.x.z, basis.y.z, basis.z.z, 3, 1, 1, 1, 1]
	for i in want.size():
		expect(absf(multimesh.buffer[i] - want[i]) < 0.003, multimesh.buffer.slice(0, 16))
	equal(things(client).get_child_count(), 0)


## It is large enough for the library to decode between frames.
func test_each_node_of_a_large_crowd_follows_its_own():
	var scene = _thing()
	host()
	var client = await join()
	var crowd = range(600).map(func(i): return spawn(scene, {"position": Vector3(0, 0, i), "speed": Vector3(1 + i % 7, 0, 0)}))
	var drawn = await seen(client, crowd[0])
	await until(func(): return drawn.position.x > 1 and things(client).get_child_count() == crowd.size())
	for node in crowd:
		node.speed = Vector3.ZERO
	await until(func(): return crowd.all(func(node): return copy(client, node).position.distance_to(node.position) < 0.02))


func test_a_3d_rigid_body_falls_by_the_servers_physics_alone():
	var shape = make(CollisionShape3D, {"shape": BoxShape3D.new()})
	var scene = spawnable("crate", make(RigidBody3D, {}, [shape, sync({"properties": [picked("global_transform")]})]))
	host()
	var client = await join()
	var crate = spawn(scene, {"position": Vector3(4, 0, 0), "rotation": Vector3(0, 1, 0)})
	var drawn = await seen(client, crate)
	await until(func(): return drawn.position.y < -1)
	crate.freeze = true
	await until(func(): return drawn.position.distance_to(crate.position) < 0.01)
	expect(drawn.freeze and absf(drawn.rotation.y - 1) < 0.003, drawn.rotation)
