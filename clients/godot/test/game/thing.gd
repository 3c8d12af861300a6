extends Node3D
## Has a property of each sort, and notes the calls that it gets.

@warning_ignore_start("untyped_declaration", "unsafe_property_access", "unsafe_method_access", "unsafe_call_argument")

@warning_ignore("unused_signal")
signal rang(times, text)

@export var speed := Vector3.ZERO

var health := 100:
	set(value):
		health = value
		healths.append(value)
var fuel := 0.0
var alive := false
var title := ""
var state := &""
var tint := Color.BLACK
var cell := Vector2i.ZERO
var bytes := PackedByteArray()
var items: Array[String] = []
var ammo: Dictionary[String, int] = {}
var anything = null
var friend: Node

var healths := []
var heard := []
var at_ready := {}
var limit := INF


func _ready():
	at_ready = {"position": position, "title": title}


func _physics_process(delta):
	if is_multiplayer_authority() and speed:
		position += speed * delta


func _network_validate(changes):
	return changes.get("position", Vector3.ZERO).x < limit


func _note(what):
	heard.append([multiplayer.get_remote_sender_id(), what])


@rpc("authority", "reliable")
func order(what):
	_note(what)


@rpc("any_peer", "call_local", "reliable", 2)
func say(what):
	_note(what)


@rpc("any_peer", "unreliable")
func shout(what):
	_note(what)


@rpc("any_peer", "unreliable_ordered")
func hint(what):
	_note(what)
