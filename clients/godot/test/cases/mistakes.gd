extends "../fixture.gd"
## Each mistake is named: in the editor if it can be, and otherwise as an error.

@warning_ignore_start("untyped_declaration", "unsafe_property_access", "unsafe_method_access", "unsafe_call_argument")


func _warnings(node, root = Thing.new()):
	root.add_child(node)
	add_child(root)
	return " ".join(node._get_configuration_warnings())


func test_mistakes_show_as_configuration_warnings():
	var every_change := {"delivery": AfterimageProperty.Delivery.EVERY_CHANGE}
	var cases := {
		"": sync(),
		"root path leads to no node": sync({"root_path": ^"Nowhere"}),
		"helth: there is no such property": sync({"properties": [picked("helth")]}),
		"position:w: there is no such property": sync({"properties": [picked(".:position:w")]}),
		"Arm:position: there is no such node": sync({"properties": [picked("Arm:position")]}),
		"minimum is above": sync({"properties": [picked("fuel", {"minimum": 2, "maximum": 1})]}),
		"a range is for a number": sync({"properties": [picked("title", {"maximum": 1})]}),
		"only a float can be smoothed as an angle": sync({"properties": [picked("health", {"smoothing": 2})]}),
		"every change": sync({"properties": [picked("items", every_change)]}),
		"listed twice": sync({"properties": [picked("fuel"), picked(".:fuel")]}),
		"is empty": sync({"properties": [null]}),
		"only a node with a synchronizer": sync({"properties": [picked("multiplayer")]}),
		"no signal ring": sync({"signals": PackedStringArray(["ring"])}),
		"hitbox": sync({"hitboxes": [^".."]}),
		"must extend AfterimageInput": sync({"input_script": Thing}),
		"needs _network_input": sync({"input_script": Pad}),
		"spawn path": AfterimageSpawner.new(),
		"needs a port": make(AfterimageServer, {"address": "localhost"}),
		"open to the network": make(AfterimageServer, {"address": ":7777"}),
		"must begin with http": make(AfterimageClient, {"url": "localhost:7777"}),
	}
	for words in cases:
		var warnings = _warnings(cases[words])
		expect(words in warnings if words else not warnings, "'%s' is in '%s'" % [words, warnings])
	expect("only if there is an input script" in _warnings(sync(), Hero.new()))


func test_the_inspector_offers_what_is_not_picked_yet():
	var synchronizer = sync()
	_warnings(synchronizer)
	synchronizer.set("pick_property", "health")
	var offered = AfterimageSynchronizer.Checks.get_candidates(synchronizer)
	expect(synchronizer.properties[0].path == "health" and "fuel" in offered and "position" in offered and "health" not in offered, offered)


func test_a_start_fails_with_the_cause():
	host()
	var taken = add_end(make(AfterimageServer, {"address": server.get_url().trim_prefix("http://")}))
	await expect_error("address already in use", taken.start)
	await expect_error("running in this branch already", server.start)
	spawnable("thing", make(Thing, {}, [sync({"properties": [picked("helth")]})]))
	var wrong = add_end(AfterimageClient.new())
	await expect_error("thing.tscn:Sync: helth: there is no such property", wrong.start)
	expect(not taken.is_running() and not wrong.is_running() and server.is_running())


func test_a_client_with_other_scenes_is_told_how_they_differ():
	host()
	spawnable("thing", make(Thing, {}, [sync()]))
	expect("test/thing.tscn:Sync: only the client has it" in await start_client().connection_failed)


func test_a_value_that_cannot_travel_is_named_and_the_rest_goes_on():
	var scene = spawnable("thing", make(Thing, {}, [sync({"properties": [picked("title", {"max_bytes": 4}), picked("fuel")]})]))
	host()
	var thing = spawn(scene, {"title": "good"})
	var drawn = copy(await join(), thing)
	await expect_error("title has a length of 8", func():
		thing.title = "too long"
		thing.fuel = 1.0
		await until(func(): return drawn.fuel == 1)
	)
	equal(drawn.title, "good")
	await expect_error("later_scenes", func():
		server.add_sibling(pack("unknown", make(Thing, {}, [sync()])).instantiate())
		await ticks(2)
	)
