extends SceneTree
## Runs each test_ function of the scripts in cases/, or those whose names contain an argument. Any error that Godot
## prints fails the test, unless the test has asked for it.

@warning_ignore_start("untyped_declaration", "unsafe_property_access", "unsafe_method_access", "unsafe_call_argument")

const TIMEOUT_MS := 90000


class Errors:
	extends Logger

	var lines: Array[String] = []
	var lock := Mutex.new()

	func _log_error(_function, _file, _line, code, rationale, _notify, _type, _backtraces):
		if "the server is overloaded" in code: # which only says that the machine is busy
			return
		lock.lock()
		lines.append(rationale if rationale else code)
		lock.unlock()


var _errors := Errors.new()


func _initialize():
	OS.add_logger(_errors)
	await process_frame
	var only := "".join(OS.get_cmdline_user_args())
	var counts := {true: 0, false: 0}
	for file in ResourceLoader.list_directory("res://test/cases"):
		var script: GDScript = load("res://test/cases/" + file)
		if not script.can_instantiate():
			counts[false] += 1
			continue
		for method in script.get_script_method_list():
			if method.name.begins_with("test_") and (not only or only in method.name):
				counts[await _run(script, method.name)] += 1
	print("%d passed, %d failed, with %s" % [counts[true], counts[false], ProjectSettings.get_setting_with_override("physics/3d/physics_engine")])
	OS.remove_logger(_errors)
	quit(0 if counts[true] and not counts[false] else 1)


func _run(script, name):
	var start := Time.get_ticks_msec()
	var test = script.new()
	_errors.lines.clear()
	test.errors = _errors.lines
	root.add_child(test)
	test.run(name)
	while not test.is_done and not test.has_failed() and Time.get_ticks_msec() - start < TIMEOUT_MS:
		await process_frame
	var is_done = test.is_done
	var awaited = test.awaited
	paused = false
	test.free()
	await process_frame
	var passed = is_done and _errors.lines.is_empty()
	print("%s %s (%.1f s)" % ["ok  " if passed else "FAIL", name, (Time.get_ticks_msec() - start) / 1000.0])
	if not is_done:
		print("     it last waited at ", awaited)
	return passed
