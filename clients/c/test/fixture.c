#define _POSIX_C_SOURCE 200809L
#include "fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* A frame that takes so many seconds has made its client late. */
#define STALL 0.03

game g;
static int frames, awaited_number;
static const char *awaited_file = "";

const char *const description =
    "{\"name\": \"test\", \"tickRate\": 100, \"entities\": ["
    "  {\"name\": \"Unit\", \"prediction\": \"owner\", \"fields\": ["
    "    {\"name\": \"on\", \"type\": \"bool\"},"
    "    {\"name\": \"position\", \"type\": \"vec3\", \"net\": \"position,step=0.01\"},"
    "    {\"name\": \"health\", \"type\": \"int64\", \"net\": \"min=0,max=100\"},"
    "    {\"name\": \"name\", \"type\": \"string\", \"net\": \"len=8\"},"
    "    {\"name\": \"cargo\", \"type\": \"int32\", \"list\": true, \"net\": \"len=4\"},"
    "    {\"name\": \"target\", \"type\": \"entity\"},"
    "    {\"name\": \"secret\", \"type\": \"uint8\", \"net\": \"owner\"}]},"
    "  {\"name\": \"Flag\", \"fields\": [{\"name\": \"up\", \"type\": \"bool\"}]}],"
    " \"inputs\": [{\"name\": \"Pad\", \"fields\": ["
    "    {\"name\": \"speed\", \"type\": \"float32\"}, {\"name\": \"fire\", \"type\": \"bool\", \"net\": \"press\"}]}],"
    " \"messages\": ["
    "  {\"name\": \"Line\", \"sender\": \"anyone\", \"fields\": [{\"name\": \"text\", \"type\": \"string\"}]},"
    "  {\"name\": \"Buy\", \"fields\": [{\"name\": \"count\", \"type\": \"int32\"}],"
    "   \"reply\": [{\"name\": \"price\", \"type\": \"float64\"}]}]}";

static const char *const bodies =
    "{\"name\": \"bodies\", \"tickRate\": 100, \"entities\": ["
    "  {\"name\": \"Body\", \"prediction\": \"all\", \"fields\": ["
    "    {\"name\": \"parent\", \"type\": \"entity\", \"net\": \"parent\"},"
    "    {\"name\": \"position\", \"type\": \"vec3\", \"net\": \"position,step=0.01\"},"
    "    {\"name\": \"tag\", \"type\": \"int32\"},"
    "    {\"name\": \"plan\", \"type\": \"int32\", \"net\": \"team\"}]}],"
    " \"inputs\": [{\"name\": \"Order\", \"fields\": [{\"name\": \"go\", \"type\": \"bool\", \"net\": \"press\"}]}]}";

void awaited_at(const char *file, int number) {
	awaited_file = file;
	awaited_number = number;
}

void report(const char *file, int number, const char *what) {
	fprintf(stderr, "%s:%d: not so: %s\nthe last error: %s\n", file, number, what, afterimage_error());
	exit(1);
}

static void host(const char *described, const char *options) {
	/* The slack has the server believe a screen that a stall of the machine has left behind. */
	const char *offline = "{\"offline\": true, \"rewindWindow\": 2, \"rewindSlack\": 2}";
	g = (game){0};
	frames = 0;
	OK(afterimage_schema_new(described, &g.schema));
	OK(afterimage_server_new(g.schema, options ? options : offline, &g.server));
}

void start(const char *options) {
	host(description, options);
	if (!options) {
		join(NULL);
	}
}

void start_bodies(const char *client_options) {
	host(bodies, NULL);
	join(client_options);
}

void join(const char *options) {
	g.other = g.client;
	g.other_peer = g.peer;
	g.frame.loaded = false;
	OK(afterimage_client_connect_local(g.server, "ann", options, &g.client));
	UNTIL(g.frame.loaded);
}

void stop(void) {
	EXPECT(!g.other || afterimage_client_close(g.other) == AFTERIMAGE_OK);
	OK(afterimage_client_close(g.client));
	OK(afterimage_server_close(g.server, NULL));
	OK(afterimage_schema_free(g.schema));
}

static double now(void) {
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

void wait_a_tick(void) {
	if (frames++ > 60 * 100) {
		report(awaited_file, awaited_number, "what it waits for comes");
	}
	nanosleep(&(struct timespec){.tv_nsec = 9800000}, NULL);
}

void play(void) {
	wait_a_tick();
	OK(afterimage_server_begin_tick(g.server, &g.tick));
	if (g.tick.event_count > 0 && g.tick.events[0].kind == AFTERIMAGE_JOINED) {
		g.peer = g.tick.events[0].id;
	}
	if (g.step) {
		g.step();
	}
	OK(afterimage_server_end_tick(g.server));
	EXPECT(!g.other || afterimage_client_update(g.other, &(afterimage_frame){0}) == AFTERIMAGE_OK);
	g.status = afterimage_client_update(g.client, &g.frame);
	const double last = g.played_at;
	g.played_at = now();
	g.stalls += last > 0 && g.played_at - last > STALL;
}

afterimage_entity spawn(unit value, afterimage_peer owner) {
	afterimage_entity id;
	OK(afterimage_server_spawn(g.server, UNIT, owner, &value, sizeof value, 1, &id));
	return id;
}

afterimage_entities seen(uint32_t selection) {
	afterimage_entities units;
	OK(afterimage_client_read(g.client, UNIT, selection, sizeof(unit), &units));
	return units;
}

afterimage_entity spawn_body(int32_t tag, float x, afterimage_peer owner) {
	afterimage_entity id;
	OK(afterimage_server_spawn(g.server, BODY, owner, &(body){.position.x = x, .tag = tag}, sizeof(body), 1, &id));
	return id;
}

body body_on_server(afterimage_entity id) {
	afterimage_entities found;
	OK(afterimage_server_get(g.server, BODY, &id, sizeof(body), 1, &found));
	return *(const body *)found.records;
}

void move_body(afterimage_entity id, float x) {
	body value = body_on_server(id);
	value.position.x = x;
	OK(afterimage_server_write(g.server, BODY, &id, &value, sizeof value, 1));
}

afterimage_entity find_body(uint32_t selection, int32_t tag) {
	afterimage_entities found;
	OK(afterimage_client_read(g.client, BODY, selection, sizeof(body), &found));
	for (size_t i = 0; i < found.count; i++) {
		if (((const body *)found.records)[i].tag == tag) {
			return found.ids[i];
		}
	}
	return 0;
}

body body_on_client(int32_t tag) {
	const afterimage_entity id = find_body(AFTERIMAGE_ALL, tag);
	afterimage_entities found;
	OK(afterimage_client_get(g.client, BODY, &id, sizeof(body), 1, &found));
	return *(const body *)found.records;
}

int main(void) {
	test_misuse();
	test_play();
	test_predict();
	test_view();
	test_world();
	puts("ok");
	return 0;
}
