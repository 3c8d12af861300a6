extends SceneTree
## Run with the feature tag of a .NET build: a start must be refused before Go is loaded.

@warning_ignore_start("untyped_declaration", "unsafe_property_access", "unsafe_method_access", "unsafe_call_argument")


func _initialize():
	await process_frame
	var passed := true
	for endpoint in [make_server(), AfterimageClient.new()]:
		var branch := Node.new()
		branch.add_child(endpoint)
		root.add_child(branch)
		passed = passed and endpoint.start() == FAILED and "C# client" in endpoint.get_error()
	var maps := []
	OS.execute("cat", ["/proc/%d/maps" % OS.get_process_id()], maps)
	passed = passed and "libafterimage_godot.so" in maps[0] and "libafterimage.so" not in maps[0]
	print("ok   " if passed else "FAIL ", "a .NET build is refused, with the two errors above, and Go is not loaded")
	quit(0 if passed else 1)


func make_server():
	var server := AfterimageServer.new()
	server.address = "localhost:0"
	return server
