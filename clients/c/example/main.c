/* A server and a client in one loop, over UDP on this computer. The player steers a ship, which the client predicts. */
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "afterimage.h"

static const char *const description =
    "{\"name\": \"example\", \"tickRate\": 60,"
    " \"entities\": [{\"name\": \"Ship\", \"prediction\": \"owner\", \"fields\": ["
    "   {\"name\": \"position\", \"type\": \"vec3\", \"net\": \"position,step=0.01\"},"
    "   {\"name\": \"hull\", \"type\": \"int32\", \"net\": \"min=0,max=100\"}]}],"
    " \"inputs\": [{\"name\": \"Stick\", \"fields\": [{\"name\": \"x\", \"type\": \"int8\"}]}]}";

enum { SHIP, STICK };

typedef struct {
	afterimage_vec3 position;
	int32_t hull;
} ship;

typedef struct {
	int8_t x;
} stick;

static void check(afterimage_status status) {
	if (status != AFTERIMAGE_OK) {
		fprintf(stderr, "%s\n", afterimage_error());
		exit(1);
	}
}

/* Both ends run this. */
static void fly(ship *s, stick input, float dt) {
	s->position.x += 5 * (float)input.x * dt;
}

static void tick_server(afterimage_server server) {
	afterimage_tick tick;
	check(afterimage_server_begin_tick(server, &tick));
	for (size_t i = 0; i < tick.event_count; i++) {
		if (tick.events[i].kind == AFTERIMAGE_JOINED) {
			afterimage_entity id;
			check(afterimage_server_spawn(server, SHIP, tick.events[i].id, &(ship){.hull = 100}, sizeof(ship), 1, &id));
		}
	}

	afterimage_inputs inputs;
	afterimage_entities ships;
	check(afterimage_server_inputs(server, STICK, sizeof(stick), &inputs));
	check(afterimage_server_read(server, SHIP, sizeof(ship), &ships));
	for (size_t i = 0; i < ships.count && i < inputs.count; i++) { /* both are in the order of joining */
		fly((ship *)ships.records + i, ((const stick *)inputs.records)[i], tick.step.dt);
	}
	check(afterimage_server_write(server, SHIP, ships.ids, ships.records, sizeof(ship), ships.count));
	check(afterimage_server_end_tick(server));
}

static void predict(void *user, afterimage_client client, const afterimage_step *step) {
	(void)user;
	afterimage_inputs input;
	afterimage_entities ships;
	check(afterimage_client_inputs(client, STICK, sizeof(stick), &input));
	check(afterimage_client_read(client, SHIP, AFTERIMAGE_SIMULATED, sizeof(ship), &ships));
	for (size_t i = 0; i < ships.count; i++) {
		fly((ship *)ships.records + i, *(const stick *)input.records, step->dt);
	}
	check(afterimage_client_write(client, SHIP, ships.ids, ships.records, sizeof(ship), ships.count));
}

/* Returns where the ship is on screen. */
static float draw_frame(afterimage_client client) {
	afterimage_frame frame;
	afterimage_entities ships;
	check(afterimage_client_set_input(client, STICK, &(stick){.x = 1}, sizeof(stick)));
	check(afterimage_client_update(client, &frame));
	check(afterimage_client_read(client, SHIP, AFTERIMAGE_ALL, sizeof(ship), &ships));
	return ships.count > 0 ? ((const ship *)ships.records)->position.x : 0;
}

int main(void) {
	afterimage_schema schema;
	afterimage_server server;
	afterimage_addresses addresses;
	afterimage_client client;
	check(afterimage_schema_new(description, &schema));
	check(afterimage_server_new(schema, "{\"address\": \"localhost:0\"}", &server));
	check(afterimage_server_addresses(server, &addresses));
	check(afterimage_client_connect(schema, addresses.url, NULL, &client));
	check(afterimage_client_set_step(client, predict, NULL));
	check(afterimage_client_predict(client, SHIP, NULL, 0));

	float x = 0;
	struct timespec due;
	clock_gettime(CLOCK_MONOTONIC, &due);
	for (int frame = 0; x < 5 && frame < 60 * 60; frame++) {
		tick_server(server);
		x = draw_frame(client);
		due.tv_nsec += 1000000000 / 60;
		due.tv_sec += due.tv_nsec / 1000000000;
		due.tv_nsec %= 1000000000;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
	}

	afterimage_client_stats stats;
	check(afterimage_client_get_stats(client, &stats, sizeof stats));
	printf("the ship is at %.2f, after %lld bytes\n", (double)x, (long long)stats.bytes_received);
	check(afterimage_client_close(client));
	check(afterimage_server_close(server, NULL));
	check(afterimage_schema_free(schema));
	return x < 5;
}
