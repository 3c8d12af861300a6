/* Who sees what, and how often. */
#include "fixture.h"

enum { HERE = 1, THERE, CROWD = 200 };

static void privacy_distance_and_teams(void) {
	start_bodies(NULL);
	OK(afterimage_peer_set_view_radius(g.server, g.peer, 10));
	const afterimage_entity here = spawn_body(HERE, 0, 0), there = spawn_body(THERE, 100, 0);
	OK(afterimage_peer_follow(g.server, g.peer, &here, 1));
	UNTIL(SEES(HERE));
	EXPECT(!SEES(THERE));
	OK(afterimage_server_set_always_visible(g.server, there, true));
	UNTIL(SEES(THERE));
	OK(afterimage_server_set_always_visible(g.server, there, false));
	UNTIL(!SEES(THERE));
	OK(afterimage_server_set_extent(g.server, there, 99));
	UNTIL(SEES(THERE));
	OK(afterimage_server_set_private(g.server, there, true));
	UNTIL(!SEES(THERE));

	OK(afterimage_server_write(g.server, BODY, &here, &(body){.position.x = 1, .tag = HERE, .plan = 7}, sizeof(body),
	                           1));
	OK(afterimage_server_set_team(g.server, here, "red"));
	UNTIL(NEAR(body_on_client(HERE).position.x, 1));
	EXPECT(body_on_client(HERE).plan == 0);
	OK(afterimage_peer_set_zones(g.server, g.peer, (const char *[]){"red"}, 1));
	UNTIL(body_on_client(HERE).plan == 7);

	afterimage_peer_stats stats;
	OK(afterimage_peer_get_stats(g.server, g.peer, &stats, sizeof stats));
	EXPECT(stats.in_view == 1 && stats.bytes_sent > 0 && !stats.away);
	OK(afterimage_peer_kick(g.server, g.peer, "bye"));
	UNTIL(g.status != AFTERIMAGE_OK);
	FAILS(DISCONNECTED, "bye", g.status);
	stop();
}

static void a_spectator_sees_what_a_player_or_a_team_does(void) {
	start_bodies(NULL);
	join(NULL);
	OK(afterimage_peer_set_zones(g.server, g.other_peer, (const char *[]){"red"}, 1));
	OK(afterimage_server_set_zones(g.server, spawn_body(HERE, 0, 0), (const char *[]){"red"}, 1));
	OK(afterimage_server_set_private(g.server, spawn_body(THERE, 0, g.other_peer), true));
	OK(afterimage_peer_spectate(g.server, g.peer, g.other_peer));
	UNTIL(SEES(HERE) && SEES(THERE));
	OK(afterimage_peer_spectate(g.server, g.peer, 0));
	UNTIL(!SEES(HERE) && !SEES(THERE));
	OK(afterimage_peer_spectate_team(g.server, g.peer, "red"));
	UNTIL(SEES(HERE));
	EXPECT(!SEES(THERE));
	stop();
}

static afterimage_entity crowd[CROWD];

static void start_crowd(void) {
	start_bodies(NULL);
	for (int32_t i = 0; i < CROWD; i++) {
		crowd[i] = spawn_body(i, 0, 0);
	}
	UNTIL(SEES(CROWD - 1));
}

static void shake_crowd(float reach) {
	static uint32_t random = 1;
	for (size_t i = 0; i < CROWD; i++) {
		random = random * 1664525 + 1013904223;
		move_body(crowd[i], reach * (float)(random >> 16) / 65536);
	}
}

static int64_t bytes_for_shaking(void) {
	afterimage_peer_stats before, after;
	OK(afterimage_peer_get_stats(g.server, g.peer, &before, sizeof before));
	for (int tick = 0; tick < 50; tick++) {
		shake_crowd(0.3f);
		play();
	}
	OK(afterimage_peer_get_stats(g.server, g.peer, &after, sizeof after));
	stop();
	return after.bytes_sent - before.bytes_sent;
}

static void intervals_tolerance_and_a_budget_save_bytes(void) {
	start_crowd();
	const int64_t plain = bytes_for_shaking();
	start_crowd();
	for (size_t i = 0; i < CROWD; i++) {
		OK(afterimage_server_set_interval(g.server, crowd[i], 0.25));
	}
	EXPECT(bytes_for_shaking() < plain / 2);
	start_crowd();
	OK(afterimage_peer_set_tolerance(g.server, g.peer, 1, 0, 0));
	EXPECT(bytes_for_shaking() < plain / 2);
	start_crowd();
	OK(afterimage_peer_set_budget(g.server, g.peer, 2000));
	EXPECT(bytes_for_shaking() < plain / 2);
}

static void priority_decides_what_a_short_budget_is_spent_on(void) {
	int updates[3] = {0};
	int32_t plans[3] = {0};
	start_crowd();
	OK(afterimage_peer_set_budget(g.server, g.peer, 4000));
	OK(afterimage_server_set_priority(g.server, crowd[1], 100));
	OK(afterimage_peer_set_priority(g.server, g.peer, crowd[2], 100));
	OK(afterimage_peer_set_zones(g.server, g.peer, (const char *[]){"red"}, 1));
	for (size_t i = 0; i < 3; i++) {
		OK(afterimage_server_set_team(g.server, crowd[i], "red"));
	}
	while (updates[1] < 30 || updates[2] < 30) {
		shake_crowd(50);
		for (int32_t i = 0; i < 3; i++) {
			body value = body_on_server(crowd[i]);
			value.plan++;
			OK(afterimage_server_write(g.server, BODY, &crowd[i], &value, sizeof value, 1));
			updates[i] += body_on_client(i).plan != plans[i];
			plans[i] = body_on_client(i).plan;
		}
		play();
	}
	EXPECT(updates[0] < 15);
	stop();
}

static int64_t bytes_received(void) {
	afterimage_client_stats stats;
	OK(afterimage_client_get_stats(g.client, &stats, sizeof stats));
	return stats.bytes_received;
}

/* Runs a tick with no update, and returns whether the client has read it all the same. */
static bool reads_between_updates(void) {
	const int64_t before = bytes_received();
	const float drawn = body_on_client(0).position.x;
	wait_a_tick();
	OK(afterimage_server_begin_tick(g.server, &g.tick));
	OK(afterimage_server_end_tick(g.server));
	wait_a_tick();
	EXPECT(body_on_client(0).position.x == drawn);
	return bytes_received() > before;
}

static void walk_all(void) {
	afterimage_entities all;
	OK(afterimage_server_read(g.server, BODY, sizeof(body), &all));
	for (size_t i = 0; i < all.count; i++) {
		move_body(all.ids[i], (float)g.tick.step.tick);
	}
}

static void a_large_crowd_is_decoded_between_updates_and_drawn_only_in_them(void) {
	start_bodies(NULL);
	for (int32_t i = 0; i < 5 * CROWD; i++) {
		spawn_body(i, 0, 0);
	}
	g.step = walk_all;
	UNTIL(SEES(0) && reads_between_updates());
	stop();
}

void test_view(void) {
	privacy_distance_and_teams();
	a_spectator_sees_what_a_player_or_a_team_does();
	intervals_tolerance_and_a_budget_save_bytes();
	priority_decides_what_a_short_budget_is_spent_on();
	a_large_crowd_is_decoded_between_updates_and_drawn_only_in_them();
}
