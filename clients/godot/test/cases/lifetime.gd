extends "../fixture.gd"
## Nodes that are moved, freed or placed in the editor, and games that stop and start again.

@warning_ignore_start("untyped_declaration", "unsafe_property_access", "unsafe_method_access", "unsafe_call_argument")


func _thing(settings = {}, children = []):
	return spawnable("thing", make(Thing, {}, children + [sync(settings)]))


func _furnish_with_a_door():
	var scene = pack("door", make(Thing, {"name": "Door"}, [sync()]))
	furnish = func(end): end.add_child(scene.instantiate())


func test_a_server_that_starts_again_gives_new_peers_nothing_of_the_old():
	var scene = _thing()
	_furnish_with_a_door()
	host({"host_plays": true})
	var ann = await join()
	var id = ann.get_peer_id()
	var door = server.get_node("../Door")
	var players = [spawn(scene, {}, ann), spawn(scene, {}, 1)].map(weakref)
	var secret = spawn(scene)
	secret.get_node("Sync").public_visibility = false
	secret.get_node("Sync").set_visibility_for(id, true)
	door.get_node("Sync").set_authority(id)
	door.get_node("Sync").owner_id = id
	await seen(ann, secret)

	server.stop()
	equal([door.get_multiplayer_authority(), door.get_node("Sync").owner_id], [1, 0])
	equal(server.start(), OK)
	var bob = await join()
	equal(bob.get_peer_id(), id)
	await seen(bob, spawn(scene))
	equal([things(bob).get_child_count(), players.map(func(player): return player.get_ref())], [1, [null, null]])


func test_a_client_holds_nothing_of_a_node_that_it_has_lost():
	_furnish_with_a_door()
	host()
	var client = await join()
	var door = server.get_node("../Door/Sync")
	var drawn = copy(client, door)
	for lose in [func(): door.set_visibility_for(client.get_peer_id(), false), client.stop]:
		door.reset_visibility_for(client.get_peer_id())
		door.set_authority(client.get_peer_id())
		door.owner_id = client.get_peer_id()
		await until(func(): return drawn.is_multiplayer_authority() and drawn.is_owned())
		lose.call()
		await until(func(): return not drawn._binding)
		equal([drawn.get_root().get_multiplayer_authority(), drawn.owner_id], [1, 0])


func test_a_client_that_has_stopped_can_play_offline():
	host()
	var client = await join()
	client.stop()
	client.multiplayer.multiplayer_peer = OfflineMultiplayerPeer.new()
	equal(client.multiplayer.is_server(), true)


func test_what_the_editor_placed_under_a_spawner_is_not_made_twice():
	var coin = pack("coin", make(Thing, {}, [sync({"properties": [picked("position"), picked("fuel")]})]))
	var placed = coin.instantiate()
	placed.name = "Placed"
	var level = pack("level", make(Node, {"name": "Level"}, [make(AfterimageSpawner, {"spawn_path": ^"..", "scenes": [coin]}), placed]))
	furnish = func(end): end.add_child(level.instantiate())
	host()
	var added = coin.instantiate()
	server.get_node("../Level").add_child(added)
	added.owner = added.get_parent()
	server.stop()
	server.start()
	server.get_node("../Level/Placed").fuel = 2.0
	var drawn = (await join()).get_node("../Level")
	equal([drawn.get_child_count(), drawn.get_node("Placed").fuel, drawn.get_node("Placed").visible], [3, 2.0, true])


func test_a_node_moves_between_spawners_with_its_owner_and_authority():
	var scene = _thing({}, [make(Thing, {"name": "Gun"}, [sync({"properties": [picked("title")]})])])
	furnish = func(end):
		end.add_child(make(Node, {"name": "Cave"}))
		end.add_child(make(AfterimageSpawner, {"name": "CaveSpawner", "spawn_path": ^"../Cave", "scenes": [scene]}))
	host()
	var client = await join()
	var thing = spawn(scene, {}, client)
	thing.get_node("Sync").set_authority(client.get_peer_id())
	await seen(client, thing)
	thing.reparent(server.get_node("../Cave"))
	thing.get_node("Gun").title = "moved"
	var drawn = await seen(client, thing)
	await until(func(): return things(client).get_child_count() == 0 and drawn.get_node("Gun").title == "moved")
	await until(func(): return drawn.is_multiplayer_authority() and drawn.get_node("Sync").is_owned())


func test_a_node_that_leaves_a_spawner_in_its_first_tick_is_not_spawned_there():
	var scene = _thing()
	host()
	var client = await join()
	spawn(scene).reparent(server.get_parent())
	await seen(client, spawn(scene))
	equal(things(client).get_child_count(), 1)


func test_either_end_may_free_a_part_of_a_node_and_a_client_all_of_it():
	var scene = _thing({"properties": ["position", "Head:position", "Head:tint", "friend"].map(picked)}, [make(Thing, {"name": "Head"})])
	host()
	var client = await join()
	var crowd = range(3).map(func(_i): return spawn(scene, {"speed": Vector3.ONE}))
	crowd[2].friend = crowd[0]
	var last = await seen(client, crowd[2])
	(await seen(client, crowd[0])).free()
	(await seen(client, crowd[1])).get_node("Head").free()
	crowd[1].get_node("Head").tint = Color.RED
	crowd[2].get_node("Head").tint = Color.RED
	await until(func(): return last.get_node("Head").tint == Color.RED)
	crowd[2].get_node("Head").free()
	crowd[0].order.rpc("unheard")
	crowd[0].free()
	await until(func(): return client.get_stats().entities == 2 and last.position.x > 1)
	equal(last.get_node("Head").tint, Color.RED)


func test_a_spawned_node_may_free_itself_from_a_call_or_a_setter():
	var script := GDScript.new()
	script.source_code = """extends Node2D
var fuse := 0:
	set(value):
		fuse = value
		if value and not multiplayer.is_server():
			get_parent().remove_child(self)
			queue_free()
@rpc("call_local", "reliable")
func burst() -> void:
	queue_free()
"""
	script.reload()
	var scene = spawnable("bomb", make(script, {}, [sync({"properties": [picked("fuse"), picked("position")]})]))
	host()
	var client = await join()
	var bombs = [spawn(scene), spawn(scene)]
	await until(func(): return things(client).get_child_count() == 2)
	bombs[0].burst.rpc()
	bombs[1].fuse = 1
	await until(func(): return things(client).get_child_count() == 0)
	bombs[1].free()
	await until(func(): return client.get_stats().entities == 0)


func test_the_multiplayer_peer_tells_its_status_refuses_drops_and_closes():
	host()
	var ann = start_client()
	var anns = ann.multiplayer.multiplayer_peer
	var servers := server.multiplayer.multiplayer_peer
	equal(anns.get_connection_status(), MultiplayerPeer.CONNECTION_CONNECTING)
	await ann.loaded
	equal([anns.get_connection_status(), anns.get_unique_id()], [MultiplayerPeer.CONNECTION_CONNECTED, 2])
	var bob = await join()
	servers.refuse_new_connections = true
	expect("no new players" in await start_client().connection_failed)
	servers.disconnect_peer(ann.get_peer_id())
	await ann.disconnected
	equal(anns.get_connection_status(), MultiplayerPeer.CONNECTION_DISCONNECTED)
	servers.close()
	await bob.disconnected
	equal(server.start(), OK)
	await join()


func test_a_game_may_stop_and_free_itself_when_a_peer_leaves():
	var scene = _thing()
	host()
	var client = await join()
	await seen(client, spawn(scene, {}, client))
	var ends = [client.get_parent(), server.get_parent()]
	server.peer_disconnected.connect(func(_id, _reason):
		server.stop()
		ends[1].queue_free()
	)
	client.disconnected.connect(func(_reason): remove_child(ends[0]); ends[0].queue_free())
	server.kick(client.get_peer_id())
	await until(func(): return not ends.any(is_instance_valid))


func test_the_parts_of_a_node_change_owners_with_it():
	var secret = picked("title", {"audience": AfterimageProperty.Audience.OWNER})
	var scene = _thing({}, [make(Thing, {"name": "Bag"}, [sync({"properties": [secret]})])])
	host()
	var ann = await join()
	var bob = await join()
	var thing = spawn(scene, {}, ann)
	thing.get_node("Bag").title = "gold"
	var anns = await seen(ann, thing.get_node("Bag"))
	var bobs = await seen(bob, thing.get_node("Bag"))
	await until(func(): return anns.title == "gold")
	thing.get_node("Sync").owner_id = bob.get_peer_id()
	equal(thing.get_node("Bag/Sync").owner_id, bob.get_peer_id())
	await until(func(): return [anns.title, bobs.title] == ["", "gold"])


func test_the_parts_of_a_hidden_node_are_not_sent():
	var bag = make(Thing, {"name": "Bag"}, [sync({"properties": [picked("title")]})])
	var scene = _thing({"properties": [picked("fuel")], "public_visibility": false}, [bag])
	var plain = spawnable("plain", make(Thing, {}, [sync()]))
	host()
	var client = await join()
	var thing = spawn(scene)
	thing.get_node("Bag").title = "gold"
	await seen(client, spawn(plain))
	equal(client.get_stats().entities, 1)
	thing.get_node("Sync").set_visibility_for(client.get_peer_id(), true)
	var drawn = await seen(client, thing.get_node("Bag"))
	await until(func(): return drawn.title == "gold")
	thing.get_node("Sync").reset_visibility_for(client.get_peer_id())
	await until(func(): return client.get_stats().entities == 1)


func test_a_level_in_a_zone_keeps_what_is_spawned_in_it_to_that_zone():
	var mob = pack("mob", make(Thing, {}, [sync()]))
	var inner = make(AfterimageSpawner, {"spawn_path": ^"..", "scenes": [mob]})
	var scene = spawnable("cave", make(Node3D, {}, [inner, sync({"replication_config": SceneReplicationConfig.new(), "zones": PackedStringArray(["cave"])})]))
	host()
	var ann = await join()
	server.set_peer_zones(ann.get_peer_id(), ["cave"])
	var cave = spawn(scene)
	cave.add_child(mob.instantiate())
	var bob = await join()
	cave.add_child(mob.instantiate())
	await seen(ann, cave.get_child(-1))
	equal([ann, bob].map(func(client): return server.get_peer_stats(client.get_peer_id()).in_view), [3, 0])
	server.spectate(bob.get_peer_id(), ann.get_peer_id())
	await seen(bob, cave.get_child(-1))
	server.set_peer_zones(ann.get_peer_id(), ["red"])
	await until(func(): return bob.get_stats().entities == 0)
	server.spectate_team(bob.get_peer_id(), "red")
	server.set_peer_zones(ann.get_peer_id(), ["red", "cave"])
	await seen(bob, cave.get_child(-1))


func test_a_private_node_that_rides_on_another_keeps_its_parts_private():
	var card = make(Thing, {"name": "Card"}, [sync({"properties": [picked("title")]})])
	var hand = pack("hand", make(Thing, {}, [card, sync({"properties": [picked("fuel")], "public_visibility": false})]))
	var scene = _thing({}, [make(AfterimageSpawner, {"spawn_path": ^"..", "scenes": [hand]})])
	host()
	var player = spawn(scene)
	player.add_child(hand.instantiate())
	equal((await join()).get_stats().entities, 1)
