extends RefCounted
## A child process that talks in lines.

@warning_ignore_start("untyped_declaration", "unsafe_property_access", "unsafe_method_access", "unsafe_call_argument")

var pid: int
var first_line: String

var _pipes: Dictionary


static func peer(args):
	return new(ProjectSettings.globalize_path("res://build/peer"), args)


func _init(program, args):
	_pipes = OS.execute_with_pipe(program, args)
	pid = _pipes.pid
	first_line = _pipes.stdio.get_line()


func _notification(what):
	if what == NOTIFICATION_PREDELETE:
		OS.kill(pid)


func ask(line):
	_pipes.stdio.store_line(line)
	return _pipes.stdio.get_line()
