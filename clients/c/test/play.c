/* Each part of the interface does its job, from one end to the other. */
#include <math.h>

#include "fixture.h"

static const unit *first(afterimage_entities units) {
	EXPECT(units.count > 0);
	return units.records;
}

static unit on_server(afterimage_entity id) {
	afterimage_entities units;
	OK(afterimage_server_get(g.server, UNIT, &id, sizeof(unit), 1, &units));
	return *first(units);
}

static void the_layout_is_the_compilers(void) {
	afterimage_layout layout;
	afterimage_type type;
	start(NULL);
	OK(afterimage_schema_layout(g.schema, &layout));
	OK(afterimage_schema_find(g.schema, AFTERIMAGE_REPLY_TYPE, "Buy", &type));
	const afterimage_field *record = &layout.types[UNIT].record, *fields = record->members;
	EXPECT(type == RECEIPT && layout.type_count == 6 && layout.tick_rate == 100 && record->size == sizeof(unit));
	EXPECT(fields[1].offset == offsetof(unit, position) && fields[1].role == AFTERIMAGE_POSITION &&
	       fields[1].count == 3);
	EXPECT(fields[2].kind == AFTERIMAGE_INT && fields[3].kind == AFTERIMAGE_STRING &&
	       fields[5].kind == AFTERIMAGE_ENTITY);
	EXPECT(fields[4].kind == AFTERIMAGE_LIST && fields[4].members->size == 4 &&
	       fields[6].offset == offsetof(unit, secret));
	stop();
}

static void entities_come_change_and_go(void) {
	start(NULL);
	unit value = {
	    .position.x = 1.234f, .health = 90, .name = {"Zoë", 4}, .cargo = {(int32_t[]){5, -6}, 2}, .secret = 9};
	const afterimage_entity id = spawn(value, 0);
	UNTIL(seen(AFTERIMAGE_SPAWNED).count == 1);
	const unit *drawn = first(seen(AFTERIMAGE_SPAWNED));
	EXPECT(fabsf(drawn->position.x - 1.23f) < 1e-4f && strcmp(drawn->name.data, "Zoë") == 0 && drawn->secret == 0);
	EXPECT(drawn->cargo.count == 2 && ((const int32_t *)drawn->cargo.data)[1] == -6);
	const unit *moved = first(seen(AFTERIMAGE_MOVED)), *bare = first(seen(AFTERIMAGE_MOVED_WITHOUT_SPANS));
	EXPECT(moved->name.count == 4 && bare->name.count + bare->cargo.count == 0 &&
	       bare->position.x == drawn->position.x);

	value.health = 40;
	value.target = id;
	OK(afterimage_server_write(g.server, UNIT, &id, &value, sizeof value, 1));
	UNTIL(seen(AFTERIMAGE_CHANGED).count > 0);
	const afterimage_entities changed = seen(AFTERIMAGE_CHANGED);
	EXPECT(((const unit *)changed.before)->health == 90 && first(seen(AFTERIMAGE_ALL))->health == 40);
	UNTIL(first(seen(AFTERIMAGE_ALL))->target == seen(AFTERIMAGE_ALL).ids[0]);

	OK(afterimage_peer_set_visibility(g.server, g.peer, &id, 1, AFTERIMAGE_HIDE));
	UNTIL(seen(AFTERIMAGE_DESPAWNED).count == 1);
	EXPECT(!seen(AFTERIMAGE_DESPAWNED).destroyed[0]);
	OK(afterimage_peer_set_visibility(g.server, g.peer, &id, 1, AFTERIMAGE_AS_USUAL));
	OK(afterimage_server_set_owner(g.server, id, g.peer));
	UNTIL(seen(AFTERIMAGE_OWNED).count == 1);
	EXPECT(first(seen(AFTERIMAGE_OWNED))->secret == 9);
	OK(afterimage_server_new_round(g.server, NULL, 0));
	UNTIL(seen(AFTERIMAGE_DESPAWNED).count == 1);
	EXPECT(seen(AFTERIMAGE_DESPAWNED).destroyed[0]);
	stop();
}

static void a_crowd_crosses_in_one_call_and_is_cut_to_the_view(void) {
	enum { COUNT = 1000 };
	static unit crowd[COUNT];
	static afterimage_entity ids[COUNT];
	afterimage_entities near;
	afterimage_server_stats stats;
	for (int i = 0; i < COUNT; i++) {
		crowd[i].position.x = (float)i;
	}
	start(NULL);
	OK(afterimage_server_spawn(g.server, UNIT, 0, crowd, sizeof(unit), COUNT, ids));
	UNTIL(seen(AFTERIMAGE_ALL).count == COUNT);
	OK(afterimage_server_near(g.server, UNIT, (afterimage_vec3){.x = 500}, 2.5f, sizeof(unit), &near));
	OK(afterimage_server_get_stats(g.server, &stats, sizeof stats));
	EXPECT(near.count == 5 && stats.entities == COUNT && stats.peers == 1 && stats.bytes_sent > COUNT);
	OK(afterimage_peer_look_from(g.server, g.peer, &(afterimage_vec3){0}, 1));
	OK(afterimage_peer_set_view_radius(g.server, g.peer, 9.5f));
	OK(afterimage_server_set_zones(g.server, ids[0], (const char *[]){"red"}, 1));
	UNTIL(seen(AFTERIMAGE_ALL).count == 9);
	OK(afterimage_peer_set_zones(g.server, g.peer, (const char *[]){"red"}, 1));
	UNTIL(seen(AFTERIMAGE_ALL).count == 10);
	stop();
}

static void messages_and_requests_go_both_ways(void) {
	afterimage_messages got = {0};
	uint64_t asked[2];
	start(NULL);
	OK(afterimage_client_send(g.client, LINE, &(line){{"hello", 5}}, sizeof(line)));
	UNTIL(afterimage_server_messages(g.server, LINE, sizeof(line), &got) || got.count);
	EXPECT(got.about[0].peer == g.peer);
	OK(afterimage_server_send(g.server, LINE, &(afterimage_recipients){.except = &g.peer, .except_count = 1},
	                          &(line){{"not you", 7}}, sizeof(line)));
	OK(afterimage_server_send(g.server, LINE, &(afterimage_recipients){.peer = g.peer}, got.records, sizeof(line)));
	UNTIL(afterimage_client_messages(g.client, LINE, sizeof(line), &got) || got.count);
	EXPECT(got.count == 1 && strcmp(((const line *)got.records)->text.data, "hello") == 0);

	for (int32_t i = 0; i < 2; i++) {
		OK(afterimage_client_ask(g.client, BUY, &i, sizeof i, 60, &asked[i]));
		UNTIL(afterimage_server_messages(g.server, BUY, sizeof i, &got) || got.count);
		EXPECT(*(const int32_t *)got.records == i);
		const double price = 2.5;
		OK(afterimage_server_reply(g.server, got.about[0].request, &price, sizeof(double), i ? NULL : "none"));
		UNTIL(afterimage_client_messages(g.client, RECEIPT, sizeof(double), &got) || got.count);
		EXPECT(got.about[0].request == asked[i]);
		EXPECT(i ? *(const double *)got.records > 2.4 && !got.about[0].error : strcmp(got.about[0].error, "none") == 0);
	}
	stop();
}

static afterimage_entity hero, quarry;
static float rewound_x, true_x;

static void run_and_shoot(void) {
	afterimage_inputs inputs;
	OK(afterimage_server_inputs(g.server, PAD, sizeof(pad), &inputs));
	const pad *input = inputs.records;
	unit both[] = {on_server(hero), on_server(quarry)};
	both[0].position.x += input->speed * g.tick.step.dt;
	both[1].position.x += 0.1f;
	OK(afterimage_server_write(g.server, UNIT, (afterimage_entity[]){hero, quarry}, both, sizeof(unit), 2));
	if (input->fire) {
		afterimage_entities then;
		const afterimage_moment screen = {.peer = g.peer, .input = PAD};
		OK(afterimage_server_rewind_near(g.server, screen, UNIT, both[1].position, 50, sizeof(unit), &then));
		EXPECT(then.count == 1 && then.ids[0] == quarry);
		rewound_x = first(then)->position.x;
		true_x = both[1].position.x;
	}
}

static void run_ahead(void *user, afterimage_client client, const afterimage_step *step) {
	afterimage_inputs inputs;
	const afterimage_entities own = seen(AFTERIMAGE_SIMULATED);
	OK(afterimage_client_inputs(client, PAD, sizeof(pad), &inputs));
	for (size_t i = 0; i < own.count; i++) {
		((unit *)own.records)[i].position.x += ((const pad *)inputs.records)->speed * step->dt;
		++*(int *)user;
	}
	OK(afterimage_client_write(client, UNIT, own.ids, own.records, sizeof(unit), own.count));
}

static void a_client_runs_ahead_and_its_shot_is_rewound(void) {
	int steps = 0;
	afterimage_client_stats stats = {0};
	start(NULL);
	OK(afterimage_client_simulate_link(g.client, 0.1, 0, 0));
	quarry = spawn((unit){.position.y = 1000}, 0);
	UNTIL(seen(AFTERIMAGE_ALL).count == 1);
	hero = spawn((unit){0}, g.peer);
	g.step = run_and_shoot;
	OK(afterimage_client_set_step(g.client, run_ahead, &steps));
	OK(afterimage_client_predict(g.client, UNIT, NULL, 0));
	OK(afterimage_client_set_input(g.client, PAD, &(pad){.speed = 10}, sizeof(pad)));
	UNTIL(afterimage_client_get_stats(g.client, &stats, sizeof stats) || (stats.round_trip > 0.09 && steps > 100));
	UNTIL(first(seen(AFTERIMAGE_OWNED))->position.x > on_server(hero).position.x + 0.4f);

	const float drawn_x = first(seen(AFTERIMAGE_ALL))->position.x;
	OK(afterimage_client_set_input(g.client, PAD, &(pad){.speed = 10, .fire = true}, sizeof(pad)));
	UNTIL(true_x > 0);
	EXPECT(NEAR(rewound_x, drawn_x) && true_x > drawn_x + 1);

	unit hurt = on_server(hero);
	hurt.health = 3;
	OK(afterimage_server_write(g.server, UNIT, &hero, &hurt, sizeof hurt, 1));
	UNTIL(first(seen(AFTERIMAGE_OWNED))->health == 3);
	OK(afterimage_client_get_stats(g.client, &stats, sizeof stats));
	EXPECT(stats.corrections > 0 && strncmp(stats.misprediction.field, "Unit.", 5) == 0);
	stop();
}

static void keep_within_ten(void) {
	unit proposed = on_server(hero);
	proposed.position.x = fminf(proposed.position.x, 10);
	OK(afterimage_server_write(g.server, UNIT, &hero, &proposed, sizeof proposed, 1));
}

static void move_delegated_to(float x) {
	const afterimage_entities held = seen(AFTERIMAGE_DELEGATED);
	((unit *)held.records)->position.x = x;
	OK(afterimage_client_write(g.client, UNIT, held.ids, held.records, sizeof(unit), 1));
}

static void a_delegated_entity_follows_its_client_within_the_servers_limits(void) {
	afterimage_peer owner, authority;
	start(NULL);
	hero = spawn((unit){0}, 0);
	g.step = keep_within_ten;
	OK(afterimage_server_delegate(g.server, UNIT, hero, g.peer));
	OK(afterimage_server_get_peers(g.server, hero, &owner, &authority));
	EXPECT(owner == 0 && authority == g.peer);
	UNTIL(seen(AFTERIMAGE_DELEGATED).count == 1);
	move_delegated_to(4);
	UNTIL(fabsf(on_server(hero).position.x - 4) < 0.01f);
	move_delegated_to(50);
	UNTIL(fabsf(first(seen(AFTERIMAGE_DELEGATED))->position.x - 10) < 0.01f);
	OK(afterimage_server_delegate(g.server, UNIT, hero, 0));
	UNTIL(seen(AFTERIMAGE_DELEGATED).count == 0);
	stop();
}

static void admit_ann(void) {
	for (size_t i = 0; i < g.tick.event_count; i++) {
		const afterimage_event *event = &g.tick.events[i];
		if (event->kind == AFTERIMAGE_WANTS_TO_JOIN && strcmp(event->text, "secret") == 0) {
			OK(afterimage_server_admit(g.server, event->id, "ann"));
		} else if (event->kind == AFTERIMAGE_WANTS_TO_JOIN) {
			OK(afterimage_server_refuse(g.server, event->id, "wrong password"));
		} else {
			EXPECT(event->kind == AFTERIMAGE_JOINED && strcmp(event->text, "ann") == 0);
		}
	}
}

static void only_approved_clients_join(void) {
	afterimage_addresses at;
	start("{\"address\": \"localhost:0\", \"approveJoins\": true}");
	g.step = admit_ann;
	OK(afterimage_server_addresses(g.server, &at));
	OK(afterimage_client_connect(g.schema, at.url, "{\"credentials\": \"guess\"}", &g.client));
	FAILS(OUT_OF_ORDER, "not joined", afterimage_client_send(g.client, LINE, &(line){0}, sizeof(line)));
	UNTIL(g.status != AFTERIMAGE_OK);
	FAILS(DISCONNECTED, "wrong password", g.status);
	OK(afterimage_client_close(g.client));

	OK(afterimage_server_addresses(g.server, &at));
	OK(afterimage_client_connect(g.schema, at.url, "{\"credentials\": \"secret\"}", &g.client));
	UNTIL(g.frame.loaded);
	EXPECT(g.peer == 2);
	OK(afterimage_client_close(g.client));

	OK(afterimage_server_addresses(g.server, &at));
	OK(afterimage_client_connect(g.schema, at.url, NULL, &g.client));
	stop(); /* while it joins */
}

static void note_line(void *user, const char *text) {
	*(bool *)user |= strstr(text, "position") != NULL;
}

static void a_fault_reaches_the_log(void) {
	bool logged = false;
	start(NULL);
	OK(afterimage_set_log(note_line, &logged));
	spawn((unit){.position.x = NAN}, 0);
	UNTIL(logged);
	OK(afterimage_set_log(NULL, NULL));
	stop();
}

void test_play(void) {
	the_layout_is_the_compilers();
	entities_come_change_and_go();
	a_crowd_crosses_in_one_call_and_is_cut_to_the_view();
	messages_and_requests_go_both_ways();
	a_client_runs_ahead_and_its_shot_is_rewound();
	a_delegated_entity_follows_its_client_within_the_servers_limits();
	only_approved_clients_join();
	a_fault_reaches_the_log();
}
