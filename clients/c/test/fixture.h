#ifndef FIXTURE_H
#define FIXTURE_H

#include <math.h>
#include <string.h>

#include "afterimage.h"

enum { UNIT, FLAG, PAD, LINE, BUY, RECEIPT };

typedef struct {
	bool on;
	afterimage_vec3 position;
	int64_t health;
	afterimage_span name;
	afterimage_span cargo;
	afterimage_entity target;
	uint8_t secret;
} unit;

typedef struct {
	float speed;
	bool fire;
} pad;

typedef struct {
	afterimage_span text;
} line;

/* A second game has one type, which anyone may predict. Tests tell its entities by their tags. */
enum { BODY, ORDER };

typedef struct {
	afterimage_entity parent;
	afterimage_vec3 position;
	int32_t tag, plan;
} body;

typedef struct {
	afterimage_schema schema;
	afterimage_server server;
	afterimage_client client, other; /* the last to join, and the one before */
	afterimage_peer peer, other_peer;
	double played_at;
	int stalls; /* the frames in which the machine stood still */
	afterimage_tick tick;
	afterimage_frame frame;
	afterimage_status status; /* of the last update */
	void (*step)(void);       /* of the server, or NULL */
} game;

extern game g;
extern const char *const description;

void awaited_at(const char *file, int number);
void report(const char *file, int number, const char *what);
/* Starts a server and, with no options, a local client. */
void start(const char *options);
void start_bodies(const char *client_options);
void join(const char *options);
void stop(void);
/* It fails a test that has gone on for a minute. */
void wait_a_tick(void);
/* Runs a tick and a frame. */
void play(void);
afterimage_entity spawn(unit value, afterimage_peer owner);
afterimage_entities seen(uint32_t selection);

afterimage_entity spawn_body(int32_t tag, float x, afterimage_peer owner);
body body_on_server(afterimage_entity id);
void move_body(afterimage_entity id, float x);
/* Gives the client's ID for the body with a tag, or 0. */
afterimage_entity find_body(uint32_t selection, int32_t tag);
body body_on_client(int32_t tag);

#define NEAR(a, b) (fabsf((a) - (b)) < 0.02f)
#define SEES(tag) (find_body(AFTERIMAGE_ALL, tag) != 0)
#define EXPECT(condition) ((condition) ? (void)0 : report(__FILE__, __LINE__, #condition))
#define OK(call) EXPECT((call) == AFTERIMAGE_OK)
#define FAILS(status, words, call) EXPECT((call) == AFTERIMAGE_##status && strstr(afterimage_error(), words))
#define UNTIL(condition) \
	while (!(condition)) \
	awaited_at(__FILE__, __LINE__), play()

void test_misuse(void);
void test_play(void);
void test_predict(void);
void test_view(void);
void test_world(void);

#endif
