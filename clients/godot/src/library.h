/* The C interface, which is loaded only when a game starts a server or a client. So the editor never holds Go, and
 * Godot .NET can be refused before Go could harm it. */
#ifndef LIBRARY_H
#define LIBRARY_H

#include "afterimage.h"

/* clang-format off */
#define LIBRARY_FUNCTIONS(X) \
	X(error) X(set_log) X(schema_new) X(schema_import) X(schema_free) X(schema_layout) \
	X(server_new) X(server_close) X(server_addresses) X(server_begin_tick) X(server_end_tick) X(server_admit) \
	X(server_refuse) X(server_set_paused) X(server_get_stats) X(server_spawn) X(server_destroy) X(server_write) \
	X(server_get) X(server_teleport) X(server_sleep) X(server_set_owner) X(server_delegate) X(server_set_zones) \
	X(server_set_team) X(server_set_private) X(server_set_always_visible) X(server_set_extent) \
	X(server_set_interval) X(server_set_priority) X(server_inputs) X(server_rewind) X(server_rewind_near) \
	X(server_rewind_transform) X(server_send) X(server_messages) \
	X(peer_kick) X(peer_follow) X(peer_look_from) X(peer_spectate) X(peer_spectate_team) X(peer_set_view_radius) \
	X(peer_set_zones) X(peer_set_visibility) X(peer_set_priority) X(peer_set_budget) X(peer_set_tolerance) \
	X(peer_get_stats) \
	X(client_connect) X(client_close) X(client_update) X(client_redraw) X(client_read) X(client_write) \
	X(client_transform) X(client_set_input) X(client_send) X(client_ask) X(client_messages) X(client_simulate_link) \
	X(client_get_stats) X(client_set_step) X(client_predict) X(client_inputs) X(client_teleport)
/* clang-format on */

#define LIBRARY_POINTER(name) __typeof__(afterimage_##name) *name;
typedef struct {
	LIBRARY_FUNCTIONS(LIBRARY_POINTER)
} Library;

extern Library lib;

/* Loads the library from the extension's own folder, once. It returns NULL, or what went wrong. */
const char *library_load(void);
/* Keeps the library, which cannot be unloaded, from calling into the extension again. */
void library_leave(void);

#endif
