extends Node
## Times a client's frames, in the editor's binary or as an exported release. It takes the server's URL, and
## "nodes" or "instances".

@warning_ignore_start("untyped_declaration", "unsafe_property_access", "unsafe_method_access", "unsafe_call_argument")

const World := preload("world.gd")
const SECONDS := 6


func _ready():
	var args := OS.get_cmdline_user_args()
	Engine.physics_ticks_per_second = World.TICK_RATE
	Engine.max_fps = 60
	var client := AfterimageClient.new()
	add_child(World.new(client, World.new_multimesh() if args[1] == "instances" else null))
	client.url = args[0]
	client.extra_options["transport"] = "udp"
	client.connection_failed.connect(get_tree().quit.bind(1).unbind(1))
	client.start()
	await client.loaded
	await get_tree().create_timer(2).timeout
	client.set_process(false)
	client.set_physics_process(false)
	var times := []
	var cpu_before := _read_other_threads()
	for frame in SECONDS * 60:
		await get_tree().process_frame
		var start := Time.get_ticks_usec()
		client._update(true)
		times.append((Time.get_ticks_usec() - start) / 1000.0)
	times.sort()
	print("%s moves %d %s in %.2f ms a frame on average, and %.2f ms in the slowest 1%%; other threads use %.2f ms" % [
		"The editor's binary" if OS.has_feature("editor") else "An exported release", client.get_stats().entities, args[1],
		times.reduce(func(sum, time): return sum + time) / times.size(), times[int(times.size() * 0.99)],
		(_read_other_threads() - cpu_before) / times.size(),
	])
	get_tree().quit()


## Returns the milliseconds of CPU that all threads but the main one have used.
func _read_other_threads() -> float:
	var nanoseconds := 0
	for thread in DirAccess.get_directories_at("/proc/self/task"):
		if int(thread) != OS.get_process_id():
			nanoseconds += int(FileAccess.open("/proc/self/task/%s/schedstat" % thread, FileAccess.READ).get_line().get_slice(" ", 0))
	return nanoseconds / 1e6
