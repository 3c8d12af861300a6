#ifndef FIXTURE_H
#define FIXTURE_H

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

typedef struct {
	afterimage_schema schema;
	afterimage_server server;
	afterimage_client client;
	afterimage_peer peer;
	afterimage_tick tick;
	afterimage_frame frame;
	afterimage_status status; /* of the last update */
	void (*step)(void);       /* of the server, or NULL */
} game;

extern game g;
extern const char *const description;

void report(const char *file, int number, const char *what);
/* Starts a server and, with no options, a local client. */
void start(const char *options);
void stop(void);
/* Runs a tick and a frame. It fails a test that has gone on for a minute. */
void play(void);
afterimage_entity spawn(unit value, afterimage_peer owner);
afterimage_entities seen(uint32_t selection);

#define EXPECT(condition) ((condition) ? (void)0 : report(__FILE__, __LINE__, #condition))
#define OK(call) EXPECT((call) == AFTERIMAGE_OK)
#define FAILS(status, words, call) EXPECT((call) == AFTERIMAGE_##status && strstr(afterimage_error(), words))
#define UNTIL(condition) \
	while (!(condition)) \
	play()

void test_misuse(void);
void test_play(void);

#endif
