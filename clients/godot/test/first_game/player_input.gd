class_name PlayerInput
extends AfterimageInput

var move: Vector2
