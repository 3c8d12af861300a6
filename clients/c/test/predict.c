/* What a predicted step does to the world shows before the server has done it, and is undone if that never does. */
#include "fixture.h"

enum { HERO = 1, PROP, ROCKET };

/* What each end does in the tick of a press. */
static void (*on_client)(void), (*on_server)(void);
static afterimage_entity hero, prop, made;
static int steps;
static bool served, simulates_hero, simulates_prop;

static void predict(void *user, afterimage_client client, const afterimage_step *step) {
	(void)user;
	(void)step;
	afterimage_inputs inputs;
	OK(afterimage_client_inputs(client, ORDER, sizeof(bool), &inputs));
	steps++;
	simulates_hero = find_body(AFTERIMAGE_SIMULATED, HERO);
	simulates_prop = find_body(AFTERIMAGE_SIMULATED, PROP);
	if (*(const bool *)inputs.records) {
		on_client();
	}
}

static void serve(void) {
	afterimage_inputs inputs;
	OK(afterimage_server_inputs(g.server, ORDER, sizeof(bool), &inputs));
	if (*(const bool *)inputs.records) {
		served = true;
		on_server();
	}
}

static void begin(const char *options) {
	start_bodies(options);
	hero = spawn_body(HERO, 0, g.peer);
	prop = spawn_body(PROP, 5, 0);
	g.step = serve;
	simulates_hero = false;
	OK(afterimage_client_simulate_link(g.client, 0.2, 0, 0));
	OK(afterimage_client_set_step(g.client, predict, NULL));
	OK(afterimage_client_predict(g.client, BODY, NULL, 0));
	OK(afterimage_client_set_input(g.client, ORDER, &(bool){false}, sizeof(bool)));
	UNTIL(simulates_hero && SEES(PROP));
}

static void press(void (*client)(void), void (*server)(void)) {
	on_client = client;
	on_server = server;
	served = false;
	OK(afterimage_client_set_input(g.client, ORDER, &(bool){true}, sizeof(bool)));
	play();
	OK(afterimage_client_set_input(g.client, ORDER, &(bool){false}, sizeof(bool)));
}

/* Plays until the client has drawn what the server has done so far. */
static void catch_up(void) {
	UNTIL(served);
	const int64_t tick = g.tick.step.tick;
	UNTIL(g.frame.render_time > (double)tick + 5);
}

static void nothing(void) {
}

static void launch_on_client(void) {
	OK(afterimage_client_spawn_by(g.client, BODY, find_body(AFTERIMAGE_ALL, HERO), &(body){.tag = ROCKET}, sizeof(body),
	                              &made));
}

static void launch_on_server(void) {
	afterimage_entity id;
	afterimage_peer owner, authority;
	OK(afterimage_server_spawn_by(g.server, BODY, hero, &(body){.tag = ROCKET}, sizeof(body), &id));
	OK(afterimage_server_get_peers(g.server, id, &owner, &authority));
	EXPECT(owner == g.peer);
}

static void a_spawn_vanishes_or_merges_with_the_servers(void) {
	afterimage_client_stats stats;
	begin(NULL);
	press(launch_on_client, nothing);
	UNTIL(SEES(ROCKET));
	EXPECT(made == find_body(AFTERIMAGE_ALL, ROCKET));
	UNTIL(served && !SEES(ROCKET));

	const int stalls = g.stalls;
	press(launch_on_client, launch_on_server);
	UNTIL(SEES(ROCKET));
	const afterimage_entity predicted = find_body(AFTERIMAGE_ALL, ROCKET);
	EXPECT(!served || g.stalls > stalls);
	catch_up();
	OK(afterimage_client_get_stats(g.client, &stats, sizeof stats));
	EXPECT(stats.entities == 3 && (find_body(AFTERIMAGE_ALL, ROCKET) == predicted || g.stalls > stalls));
	stop();
}

static void destroy_prop(void) {
	OK(afterimage_client_destroy(g.client, find_body(AFTERIMAGE_ALL, PROP)));
}

static void board_on_client(void) {
	OK(afterimage_client_attach(g.client, find_body(AFTERIMAGE_ALL, HERO), find_body(AFTERIMAGE_ALL, PROP)));
}

static void board_on_server(void) {
	OK(afterimage_server_attach(g.server, hero, prop));
}

static void leave_on_client(void) {
	OK(afterimage_client_attach(g.client, find_body(AFTERIMAGE_ALL, HERO), 0));
}

static void a_destruction_and_a_change_of_parent_are_predicted(void) {
	begin(NULL);
	press(destroy_prop, nothing);
	UNTIL(!SEES(PROP));
	UNTIL(SEES(PROP));
	catch_up();
	press(board_on_client, nothing);
	UNTIL(body_on_client(HERO).parent == find_body(AFTERIMAGE_ALL, PROP));
	UNTIL(served && !body_on_client(HERO).parent);
	press(board_on_client, board_on_server);
	catch_up();
	UNTIL(body_on_client(HERO).parent && NEAR(body_on_client(HERO).position.x, -5));
	press(leave_on_client, nothing);
	UNTIL(!body_on_client(HERO).parent);
	UNTIL(body_on_client(HERO).parent);
	stop();
}

static void jump_on_client(void) {
	const afterimage_entity id = find_body(AFTERIMAGE_ALL, HERO);
	OK(afterimage_client_write(g.client, BODY, &id, &(body){.position.x = 1, .tag = HERO}, sizeof(body), 1));
	OK(afterimage_client_teleport(g.client, id));
}

static void sleep_on_client(void) {
	OK(afterimage_client_sleep(g.client, find_body(AFTERIMAGE_ALL, HERO)));
}

static void a_teleport_and_a_sleep_are_predicted(void) {
	begin(NULL);
	press(jump_on_client, nothing);
	UNTIL(body_on_client(HERO).position.x != 0);
	EXPECT(fabsf(body_on_client(HERO).position.x - 1) < 1e-5f);
	catch_up();
	press(sleep_on_client, nothing);
	UNTIL(!simulates_hero);
	UNTIL(simulates_hero);
	stop();
}

static void others_are_predicted_while_they_are_listed(void) {
	begin(NULL);
	EXPECT(!simulates_prop);
	OK(afterimage_client_predict(g.client, BODY, &(afterimage_entity){find_body(AFTERIMAGE_ALL, PROP)}, 1));
	UNTIL(simulates_prop && simulates_hero);
	OK(afterimage_client_predict(g.client, BODY, NULL, 0));
	UNTIL(!simulates_prop && simulates_hero);
	stop();
}

static void a_redraw_moves_the_picture_and_runs_no_step(void) {
	begin("{\"fixedSteps\": true}");
	const int before = steps;
	const double shown = g.frame.render_time;
	while (g.frame.render_time < shown + 1.5) {
		OK(afterimage_server_begin_tick(g.server, &g.tick));
		OK(afterimage_server_end_tick(g.server));
		OK(afterimage_client_redraw(g.client, &g.frame));
		wait_a_tick();
	}
	EXPECT(steps == before);
	UNTIL(steps > before);
	stop();
}

void test_predict(void) {
	a_spawn_vanishes_or_merges_with_the_servers();
	a_destruction_and_a_change_of_parent_are_predicted();
	a_teleport_and_a_sleep_are_predicted();
	others_are_predicted_while_they_are_listed();
	a_redraw_moves_the_picture_and_runs_no_step();
}
