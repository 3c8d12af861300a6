@tool
class_name AfterimageProperty
extends Resource
## One property that an [AfterimageSynchronizer] replicates. Only [member path] needs setting.

## Who receives a property. Any other client reads it as zero.
enum Audience {
	EVERYONE,
	OWNER,
	## Everyone but the owner.
	OTHERS,
	## The owner, and the peers in the zone that [member AfterimageSynchronizer.team] names.
	TEAM,
}

## How a client draws a float, a vector, a rotation or a colour between updates. All else switches at its tick.
enum Smoothing {
	BLEND,
	SNAP,
	## A float in radians, which blends by the shortest arc. The rotations of nodes need no such setting.
	ANGLE,
}

enum Delivery {
	## The latest value arrives. Under loss, a client may miss some on the way.
	LATEST,
	## A client gets the value that it has when the node comes into view, and no change after.
	SPAWN_ONLY,
	## Every value arrives, in order. It is for a bool, an int or a float.
	EVERY_CHANGE,
}

## A property of the synchronizer's root, such as [code]health[/code], or a node and its property, such as
## [code]Head:rotation:x[/code] or [code].:rotation:y[/code].
@export var path := "":
	set(value):
		path = value
		resource_name = value
		emit_changed()
## Floats are rounded to multiples of this. At 0, a position or a velocity takes 0.01 in 3D and 0.1 in 2D, a rotation
## 0.0015 radians, a scale 0.001 and a colour 1/256; any other float is exact, or with a range takes 16 bits.
@export_range(0, 1, 0.0001, "or_greater") var step := 0.0
## Rounds nothing, whatever the step.
@export var exact := false
## With [member maximum], the range of a number, to whose ends others are clamped. If the two are equal there is none.
@export var minimum := 0.0:
	set(value):
		minimum = value
		emit_changed()
@export var maximum := 0.0:
	set(value):
		maximum = value
		emit_changed()
@export var audience := Audience.EVERYONE
@export var smoothing := Smoothing.BLEND:
	set(value):
		smoothing = value
		emit_changed()
@export var delivery := Delivery.LATEST:
	set(value):
		delivery = value
		emit_changed()

@export_group("Advanced")
## If off, the owner shows the server's value, and is never corrected for it. Turn it off for what the server changes
## outside [code]_network_step[/code], such as health.
@export var predicted := true
## The least error that corrects a prediction. At 0 it is the step.
@export var threshold := 0.0
## The most that a string or a container may take. At 0 it is 255 for a string, and 16,384 for the rest.
@export var max_bytes := 0
## The field of a Go server's type, if it has neither this property's name nor its role.
@export var field := ""


## Makes a property with the defaults, for a synchronizer that is set up in code.
static func of(property_path: String) -> AfterimageProperty:
	var property := AfterimageProperty.new()
	property.path = property_path
	return property


## Returns the path as a [SceneReplicationConfig] has it.
func get_full_path() -> NodePath:
	var text := path.strip_edges()
	if not text.contains(":"):
		return NodePath(".:" + text)
	return NodePath("." + text if text.begins_with(":") else text)
