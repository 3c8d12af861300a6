/* What a server does with its world: parents, sleep, jumps, history and pauses. */
#include "fixture.h"

enum { SHIP = 1, SAILOR };

static float drawn_in_world(int32_t tag) {
	afterimage_transform place;
	OK(afterimage_client_transform(g.client, BODY, find_body(AFTERIMAGE_ALL, tag), &place));
	return place.position.x;
}

static void a_child_rides_on_its_parent(void) {
	afterimage_transform place;
	start_bodies(NULL);
	const afterimage_entity ship = spawn_body(SHIP, 10, 0), sailor = spawn_body(SAILOR, 12, 0);
	OK(afterimage_server_attach(g.server, sailor, ship));
	FAILS(INVALID, "", afterimage_server_attach(g.server, ship, sailor));
	move_body(ship, 20);
	OK(afterimage_server_transform(g.server, sailor, &place));
	EXPECT(NEAR(place.position.x, 22) && NEAR(body_on_server(sailor).position.x, 2));
	UNTIL(SEES(SAILOR) && NEAR(drawn_in_world(SAILOR), 22));
	EXPECT(body_on_client(SAILOR).parent == find_body(AFTERIMAGE_ALL, SHIP));
	OK(afterimage_server_attach(g.server, sailor, 0));
	UNTIL(!body_on_client(SAILOR).parent && NEAR(body_on_client(SAILOR).position.x, 22));
	OK(afterimage_server_destroy(g.server, &ship, 1));
	UNTIL(!SEES(SHIP));
	stop();
}

static size_t awake(void) {
	afterimage_entities found;
	OK(afterimage_server_read(g.server, BODY, sizeof(body), &found));
	return found.count;
}

static void a_sleeper_is_seen_and_a_write_wakes_it(void) {
	start_bodies(NULL);
	const afterimage_entity ship = spawn_body(SHIP, 1, 0);
	OK(afterimage_server_sleep(g.server, ship));
	UNTIL(SEES(SHIP));
	EXPECT(NEAR(body_on_server(ship).position.x, 1) && awake() == 0);
	move_body(ship, 2);
	EXPECT(awake() == 1);
	UNTIL(NEAR(body_on_client(SHIP).position.x, 2));
	stop();
}

static void a_teleport_is_never_drawn_half_way(void) {
	start_bodies(NULL);
	const afterimage_entity ship = spawn_body(SHIP, 0, 0);
	UNTIL(SEES(SHIP));
	move_body(ship, 1);
	OK(afterimage_server_teleport(g.server, ship));
	UNTIL(body_on_client(SHIP).position.x != 0);
	EXPECT(fabsf(body_on_client(SHIP).position.x - 1) < 1e-5f);
	stop();
}

static afterimage_entity runner;

static void run(void) {
	move_body(runner, (float)g.tick.step.tick);
}

static void history_has_what_is_gone(void) {
	afterimage_entities then;
	afterimage_transform place;
	start_bodies(NULL);
	runner = spawn_body(SHIP, 0, 0);
	g.step = run;
	const int64_t first = g.tick.step.tick;
	UNTIL(g.tick.step.tick > first + 30);
	const afterimage_moment moment = {.time = (double)first + 20.5};
	g.step = NULL;
	OK(afterimage_server_destroy(g.server, &runner, 1));
	play();
	OK(afterimage_server_rewind(g.server, moment, BODY, &runner, sizeof(body), 1, &then));
	OK(afterimage_server_rewind_transform(g.server, moment, runner, &place));
	EXPECT(then.count == 1 && NEAR(((const body *)then.records)->position.x, (float)moment.time));
	EXPECT(NEAR(place.position.x, (float)moment.time));
	stop();
}

static void a_pause_reaches_the_client(void) {
	start_bodies(NULL);
	OK(afterimage_server_set_paused(g.server, true));
	UNTIL(g.frame.paused);
	EXPECT(g.tick.step.paused && g.tick.step.dt == 0);
	OK(afterimage_server_set_paused(g.server, false));
	UNTIL(!g.frame.paused);
	stop();
}

static void a_go_games_schema_is_imported(void) {
	afterimage_schema schema;
	afterimage_layout layout;
	OK(afterimage_schema_import("{\"name\": \"go\", \"tickRate\": 60, \"entities\": [{\"name\": \"Ship\", \"fields\": ["
	                            "{\"name\": \"Hull\", \"kind\": \"int\", \"max\": \"255\", \"unsigned\": true}]}]}",
	                            &schema));
	OK(afterimage_schema_layout(schema, &layout));
	const afterimage_field *hull = layout.types[0].record.members;
	EXPECT(layout.tick_rate == 60 && strcmp(hull->name, "Hull") == 0 && hull->kind == AFTERIMAGE_UINT &&
	       hull->size == 1);
	OK(afterimage_schema_free(schema));
	FAILS(INVALID, "not an exported schema", afterimage_schema_import(description, &schema));
}

void test_world(void) {
	a_child_rides_on_its_parent();
	a_sleeper_is_seen_and_a_write_wakes_it();
	a_teleport_is_never_drawn_half_way();
	history_has_what_is_gone();
	a_pause_reaches_the_client();
	a_go_games_schema_is_imported();
}
