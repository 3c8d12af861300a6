extends CharacterBody2D


func _network_input(input: PlayerInput) -> void:
	input.move = Input.get_vector("ui_left", "ui_right", "ui_up", "ui_down")


func _network_step(input: PlayerInput) -> void:
	velocity = input.move.limit_length() * 300
	move_and_slide()


func _draw() -> void:
	draw_circle(Vector2.ZERO, 20, Color.ORANGE)
