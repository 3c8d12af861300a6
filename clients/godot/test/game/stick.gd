extends AfterimageInput

@warning_ignore_start("untyped_declaration", "unsafe_property_access", "unsafe_method_access", "unsafe_call_argument")

var speed := 0.0
var fire := false
