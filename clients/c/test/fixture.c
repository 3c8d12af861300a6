#define _POSIX_C_SOURCE 200809L
#include "fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

game g;
static int frames;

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

void report(const char *file, int number, const char *what) {
	fprintf(stderr, "%s:%d: not so: %s\nthe last error: %s\n", file, number, what, afterimage_error());
	exit(1);
}

void start(const char *options) {
	g = (game){0};
	frames = 0;
	OK(afterimage_schema_new(description, &g.schema));
	OK(afterimage_server_new(g.schema, options ? options : "{\"offline\": true}", &g.server));
	if (!options) {
		OK(afterimage_client_connect_local(g.server, "ann", NULL, &g.client));
		UNTIL(g.frame.loaded);
	}
}

void stop(void) {
	OK(afterimage_client_close(g.client));
	OK(afterimage_server_close(g.server, NULL));
	OK(afterimage_schema_free(g.schema));
}

void play(void) {
	EXPECT(frames++ < 60 * 100);
	nanosleep(&(struct timespec){.tv_nsec = 9800000}, NULL);
	OK(afterimage_server_begin_tick(g.server, &g.tick));
	if (g.tick.event_count > 0 && g.tick.events[0].kind == AFTERIMAGE_JOINED) {
		g.peer = g.tick.events[0].id;
	}
	if (g.step) {
		g.step();
	}
	OK(afterimage_server_end_tick(g.server));
	g.status = afterimage_client_update(g.client, &g.frame);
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

int main(void) {
	test_misuse();
	test_play();
	puts("ok");
	return 0;
}
