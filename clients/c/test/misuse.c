/* Stale handles, null pointers, wrong sizes and calls at the wrong time each give an error, and do no harm. */
#include <math.h>
#include <pthread.h>

#include "fixture.h"

static void stale_handles(void) {
	afterimage_entities units;
	afterimage_server server;
	start(NULL);
	const afterimage_entity gone = spawn((unit){0}, 0), kept = spawn((unit){.health = 7}, 0);
	OK(afterimage_server_destroy(g.server, &gone, 1));
	play();
	spawn((unit){0}, 0);
	const afterimage_entity wrong[] = {0, gone, UINT64_MAX, UINT32_MAX};
	for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++) {
		const afterimage_entity both[] = {kept, wrong[i]};
		afterimage_transform place;
		FAILS(STALE, "entity", afterimage_server_write(g.server, UNIT, both, (unit[2]){{0}}, sizeof(unit), 2));
		FAILS(STALE, "entity", afterimage_server_destroy(g.server, both, 2));
		FAILS(STALE, "entity", afterimage_server_set_owner(g.server, wrong[i], g.peer));
		FAILS(STALE, "entity", afterimage_server_delegate(g.server, UNIT, wrong[i], g.peer));
		FAILS(STALE, "entity", afterimage_server_rewind_transform(g.server, (afterimage_moment){0}, wrong[i], &place));
	}
	FAILS(STALE, "not in view", afterimage_client_get(g.client, UNIT, &wrong[2], sizeof(unit), 1, &units));
	OK(afterimage_server_get(g.server, UNIT, &kept, sizeof(unit), 1, &units));
	EXPECT(((unit *)units.records)->health == 7);

	FAILS(STALE, "peer", afterimage_peer_kick(g.server, g.peer + 1, "bye"));
	FAILS(STALE, "ticket", afterimage_server_admit(g.server, 1, "ann"));
	FAILS(STALE, "request", afterimage_server_reply(g.server, 1, NULL, 0, "no"));
	FAILS(STALE, "not a server", afterimage_server_end_tick(g.client));
	FAILS(STALE, "not a client", afterimage_client_close(g.schema));
	FAILS(STALE, "not a schema", afterimage_schema_free(0));

	OK(afterimage_peer_kick(g.server, g.peer, "bye"));
	UNTIL(g.status != AFTERIMAGE_OK);
	EXPECT(g.status == AFTERIMAGE_DISCONNECTED && strcmp(afterimage_error(), "bye") == 0);
	play();
	FAILS(STALE, "has left", afterimage_peer_set_budget(g.server, g.peer, 1000));
	stop();
	FAILS(STALE, "freed", afterimage_client_update(g.client, &g.frame));
	FAILS(STALE, "freed", afterimage_client_close(g.client));
	FAILS(STALE, "freed", afterimage_server_close(g.server, NULL));
	FAILS(STALE, "freed", afterimage_server_new(g.schema, NULL, &server));
}

static void null_pointers(void) {
	afterimage_schema schema;
	afterimage_client client;
	start(NULL);
	afterimage_entity id = spawn((unit){0}, 0);
	FAILS(INVALID, "NULL", afterimage_schema_new(NULL, &schema));
	FAILS(INVALID, "NULL", afterimage_schema_new(description, NULL));
	FAILS(INVALID, "NULL", afterimage_schema_layout(g.schema, NULL));
	FAILS(INVALID, "NULL", afterimage_server_new(g.schema, NULL, NULL));
	FAILS(INVALID, "NULL", afterimage_server_begin_tick(g.server, NULL));
	FAILS(INVALID, "NULL", afterimage_server_spawn(g.server, UNIT, 0, NULL, sizeof(unit), 1, &id));
	FAILS(INVALID, "NULL", afterimage_server_spawn(g.server, UNIT, 0, &(unit){0}, sizeof(unit), 1, NULL));
	FAILS(INVALID, "name", afterimage_server_write(g.server, UNIT, &id, &(unit){.name.count = 1}, sizeof(unit), 1));
	FAILS(INVALID, "NULL", afterimage_server_read(g.server, UNIT, sizeof(unit), NULL));
	FAILS(INVALID, "NULL", afterimage_server_set_zones(g.server, id, (const char *[]){NULL}, 1));
	FAILS(INVALID, "NULL", afterimage_server_send(g.server, LINE, NULL, NULL, sizeof(line)));
	FAILS(INVALID, "NULL", afterimage_peer_look_from(g.server, g.peer, NULL, 2));
	FAILS(INVALID, "NULL", afterimage_client_connect(g.schema, NULL, NULL, &client));
	FAILS(INVALID, "NULL", afterimage_client_update(g.client, NULL));
	FAILS(INVALID, "NULL", afterimage_client_set_input(g.client, PAD, NULL, sizeof(pad)));
	FAILS(INVALID, "NULL", afterimage_client_set_step(g.client, NULL, NULL));
	OK(afterimage_server_write(g.server, UNIT, NULL, NULL, sizeof(unit), 0));
	play();
	stop();
}

static void wrong_sizes_and_values(void) {
	afterimage_entities units;
	afterimage_server_stats stats;
	afterimage_server server;
	start(NULL);
	afterimage_entity id = spawn((unit){0}, 0);
	const unit long_name = {.name = {"123456789", 9}}, long_cargo = {.cargo = {&id, SIZE_MAX}};
	FAILS(INVALID, "Unit takes", afterimage_server_write(g.server, UNIT, &id, &(pad){0}, sizeof(pad), 1));
	FAILS(INVALID, "Unit takes", afterimage_client_read(g.client, UNIT, AFTERIMAGE_ALL, sizeof(unit) + 8, &units));
	FAILS(INVALID, "Pad takes", afterimage_client_set_input(g.client, PAD, &(pad){0}, 0));
	FAILS(INVALID, "struct takes", afterimage_server_get_stats(g.server, &stats, sizeof stats - 8));
	FAILS(INVALID, "over the limit", afterimage_server_destroy(g.server, &id, (size_t)-1));
	FAILS(TOO_LARGE, "Unit: name", afterimage_server_write(g.server, UNIT, &id, &long_name, sizeof(unit), 1));
	FAILS(TOO_LARGE, "Unit: cargo", afterimage_server_write(g.server, UNIT, &id, &long_cargo, sizeof(unit), 1));
	FAILS(INVALID, "no type 99", afterimage_server_read(g.server, 99, sizeof(unit), &units));
	FAILS(INVALID, "Pad is an input", afterimage_server_read(g.server, PAD, sizeof(pad), &units));
	FAILS(INVALID, "not a Flag", afterimage_server_get(g.server, FLAG, &id, sizeof(bool), 1, &units));
	FAILS(INVALID, "selection", afterimage_client_read(g.client, UNIT, 99, sizeof(unit), &units));
	FAILS(INVALID, "extent", afterimage_server_set_extent(g.server, id, NAN));
	FAILS(INVALID, "interval", afterimage_server_set_interval(g.server, id, -1));
	FAILS(INVALID, "finite", afterimage_peer_look_from(g.server, g.peer, &(afterimage_vec3){.y = INFINITY}, 1));
	FAILS(INVALID, "Loss", afterimage_client_simulate_link(g.client, 0, 0, 5));
	FAILS(INVALID, "adress", afterimage_server_new(g.schema, "{\"adress\": \"\"}", &server));
	play();
	OK(g.status);
	stop();
}

static void misuse_a_step(void *user, afterimage_client client, const afterimage_step *step) {
	(void)step;
	FAILS(OUT_OF_ORDER, "step", afterimage_client_update(client, &g.frame));
	FAILS(OUT_OF_ORDER, "step", afterimage_client_close(client));
	FAILS(STALE, "not in view", afterimage_client_destroy(client, UINT64_MAX));
	*(bool *)user = true;
}

static void wrong_times(void) {
	bool stepped = false;
	afterimage_inputs inputs;
	start(NULL);
	spawn((unit){0}, 0);
	UNTIL(seen(AFTERIMAGE_ALL).count == 1);
	const afterimage_entities units = seen(AFTERIMAGE_ALL);
	FAILS(OUT_OF_ORDER, "delegated",
	      afterimage_client_write(g.client, UNIT, units.ids, units.records, sizeof(unit), 1));
	FAILS(OUT_OF_ORDER, "step", afterimage_client_inputs(g.client, PAD, sizeof(pad), &inputs));
	FAILS(OUT_OF_ORDER, "fixedSteps", afterimage_client_redraw(g.client, &g.frame));
	FAILS(OUT_OF_ORDER, "step function", afterimage_client_predict(g.client, UNIT, NULL, 0));
	FAILS(INVALID, "prediction", afterimage_client_predict(g.client, FLAG, NULL, 0));
	OK(afterimage_client_set_step(g.client, misuse_a_step, &stepped));
	OK(afterimage_client_predict(g.client, UNIT, NULL, 0));
	UNTIL(stepped);
	FAILS(OUT_OF_ORDER, "no tick", afterimage_server_end_tick(g.server));
	OK(afterimage_server_begin_tick(g.server, &g.tick));
	FAILS(OUT_OF_ORDER, "not ended", afterimage_server_begin_tick(g.server, &g.tick));
	stop();
}

static void *spawn_until_closed(void *server) {
	afterimage_entity id = 0;
	afterimage_status status = AFTERIMAGE_OK;
	while (status == AFTERIMAGE_OK) {
		status = afterimage_server_spawn(*(afterimage_server *)server, FLAG, 0, &(bool){true}, sizeof(bool), 1, &id);
		status = status ? status : afterimage_server_destroy(*(afterimage_server *)server, &id, 1);
	}
	FAILS(STALE, "freed", status);
	return NULL;
}

static void a_close_under_another_thread(void) {
	pthread_t thread;
	start(NULL);
	FAILS(INVALID, "NULL", afterimage_schema_layout(g.schema, NULL));
	EXPECT(pthread_create(&thread, NULL, spawn_until_closed, &g.server) == 0);
	play();
	play();
	stop();
	EXPECT(pthread_join(thread, NULL) == 0 && strstr(afterimage_error(), "NULL"));
}

void test_misuse(void) {
	stale_handles();
	null_pointers();
	wrong_sizes_and_values();
	wrong_times();
	a_close_under_another_thread();
}
