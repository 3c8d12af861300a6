extends RefCounted
## The names by which both ends know things.


## Returns the name that a Go server's type would have, for a scene or a script.
static func go_name(path: String) -> String:
	return path.get_file().get_basename().to_pascal_case()


## Returns the key that is a name, or else is that but for case and underscores, or else "".
static func find(name: String, among: Dictionary) -> String:
	if among.has(name):
		return name
	for key: String in among:
		if key.replace("_", "").nocasecmp_to(name.replace("_", "")) == 0:
			return key
	return ""


## Returns a number from 1 to 2³² − 1 that stands for a text. String.hash gives similar names the same one.
static func digest(text: String) -> int:
	return maxi(text.md5_buffer().decode_u32(0), 1)


static func of_type(synchronizer: AfterimageSynchronizer, for_go: bool) -> String:
	var scene := synchronizer.owner
	if synchronizer.type_name:
		return synchronizer.type_name
	if scene and scene.scene_file_path:
		var path := scene.scene_file_path
		return go_name(path) if for_go else "%s:%s" % [path.trim_prefix("res://"), scene.get_path_to(synchronizer)]
	var root := synchronizer.get_root()
	var script: Script = root.get_script() if root else null
	return script.resource_path.trim_prefix("res://") if script else root.get_class() if root else ""
