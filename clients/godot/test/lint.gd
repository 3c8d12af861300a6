extends SceneTree
## Compiles every script with each of Godot's warnings that is on made an error.


func _initialize() -> void:
	for info in ProjectSettings.get_property_list():
		var setting: String = info["name"]
		if setting.begins_with("debug/gdscript/warnings/") and is_same(ProjectSettings.get_setting(setting), 1):
			ProjectSettings.set_setting(setting, 2)
	await process_frame # by when the compiler has heard of the settings
	await process_frame
	var paths := _find_scripts("res://")
	var failed := 0
	for path in paths:
		var script: GDScript = load(path)
		if script != get_script() and (not script or script.reload(true) != OK):
			failed += 1
	print("%d scripts, %d with faults" % [paths.size(), failed])
	quit(1 if failed else 0)


func _find_scripts(folder: String) -> PackedStringArray:
	var paths := PackedStringArray()
	for entry in ResourceLoader.list_directory(folder):
		if entry.ends_with(".gd"):
			paths.append(folder.path_join(entry))
		elif entry.ends_with("/") and not FileAccess.file_exists(folder.path_join(entry + ".gdignore")):
			paths.append_array(_find_scripts(folder.path_join(entry)))
	return paths
