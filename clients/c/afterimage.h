/* Afterimage for C: replicates a game's world from an authoritative server to its players.
 *
 * docs/c.md has the descriptions and options, and example/ a whole program. The rest of the manual applies too: each
 * function does what its namesake in the Go API does.
 *
 * Errors    Every function but afterimage_error returns a status. After any but AFTERIMAGE_OK, afterimage_error has the
 *           cause. A call that is refused for its arguments has changed nothing.
 *
 * Handles   Schemas, servers, clients, peers and entities are numbers that are never reused. Each is checked, and 0
 *           names none. A server and each client have their own numbers for entities.
 *
 * Memory    The library copies what you pass before it returns, and you free nothing that it gives you. What a server
 *           gives lasts until its next afterimage_server_begin_tick, and what a client gives until its next
 *           afterimage_client_update or afterimage_client_redraw, or until either is closed. A layout lasts until its
 *           schema is freed. A pointer may be NULL only where that is said, or with a count of 0.
 *
 * Threads   Any thread may call. Calls on one handle take turns, and calls on different handles run side by side. The
 *           library has threads of its own, for sockets and to decode a crowd's packets between a client's updates.
 *           That takes its turn too, a packet at a time, and only the stats show it. Of your functions, those threads
 *           call only the log.
 *
 * Process   The library holds the Go runtime. Never unload it, do not use it after fork() without exec(), and do not
 *           load it into .NET or Mono. A signal handler that you install needs SA_ONSTACK.
 *
 * Text is UTF-8, and times are in seconds unless they are said to be in ticks. */
#ifndef AFTERIMAGE_H
#define AFTERIMAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef uint64_t afterimage_schema;
typedef uint64_t afterimage_server;
typedef uint64_t afterimage_client;
typedef uint64_t afterimage_entity;
/* Peers count from 2, which leaves 1 for the game's own use, as for a player who hosts. */
typedef uint64_t afterimage_peer;
/* An index into afterimage_layout.types. */
typedef uint32_t afterimage_type;

/* ---- Errors and the log ---- */

typedef int32_t afterimage_status;
enum {
	AFTERIMAGE_OK = 0,
	AFTERIMAGE_INVALID = 1,      /* a bad argument, description or option */
	AFTERIMAGE_STALE = 2,        /* a handle, peer or entity that is gone, or never was */
	AFTERIMAGE_OUT_OF_ORDER = 3, /* a call that is not allowed at this time */
	AFTERIMAGE_FAILED = 4,       /* it could not be done, as when a port is taken */
	AFTERIMAGE_TOO_LARGE = 5,    /* a message over its limit, or a string or list over its len */
	AFTERIMAGE_QUEUE_FULL = 6,   /* too many messages wait to be sent */
	AFTERIMAGE_DISCONNECTED = 7, /* the client could not join, or its connection has ended for good */
	AFTERIMAGE_INTERNAL = 8      /* a fault in the library; the handle can now only be closed */
};

/* The text of this thread's last error, until its next one. It is never NULL. */
const char *afterimage_error(void);

/* Sends warnings to log, in place of standard error. Any thread may call it, one at a time, and it must not call the
 * library. NULL restores the default, and the old function is not called once this has returned. */
typedef void (*afterimage_log)(void *user, const char *line);
afterimage_status afterimage_set_log(afterimage_log log, void *user);

/* ---- Schemas and records ----
 *
 * A record holds one value of a type, laid out as a C struct of its fields in their order. Records travel in arrays.
 * Every call takes the size of one as you understand it, and refuses any other than the type's. */

/* A string, bytes, a list or a map. A string from the library also ends in a NUL, which count leaves out. */
typedef struct afterimage_span {
	const void *data;
	size_t count;
} afterimage_span;

enum {
	AFTERIMAGE_BOOL = 0,     /* bool */
	AFTERIMAGE_INT = 1,      /* int8_t to int64_t. A time is in nanoseconds since 1970 */
	AFTERIMAGE_UINT = 2,     /* uint8_t to uint64_t */
	AFTERIMAGE_FLOAT = 3,    /* count floats or doubles: a number, an angle or a vector */
	AFTERIMAGE_ROTATION = 4, /* 4 floats or doubles: x, y, z, w */
	AFTERIMAGE_ENTITY = 5,   /* afterimage_entity */
	AFTERIMAGE_STRING = 6,   /* a span of up to count bytes */
	AFTERIMAGE_BYTES = 7,    /* a span of up to count bytes */
	AFTERIMAGE_STRUCT = 8,   /* count members */
	AFTERIMAGE_ARRAY = 9,    /* count times members[0] */
	AFTERIMAGE_LIST = 10,    /* a span of up to count times members[0] */
	AFTERIMAGE_MAP = 11      /* the same, where members[0] is a struct of a key and a value */
};

enum {
	AFTERIMAGE_NO_ROLE = 0,
	AFTERIMAGE_POSITION = 1,
	AFTERIMAGE_VELOCITY = 2,
	AFTERIMAGE_ORIENTATION = 3,
	AFTERIMAGE_PARENT = 4,
	AFTERIMAGE_PRESS = 5
};

typedef struct afterimage_field {
	const char *name;
	uint32_t kind, role;
	size_t offset; /* within the struct that holds it */
	size_t size, count;
	const struct afterimage_field *members;
} afterimage_field;

enum {
	AFTERIMAGE_ENTITY_TYPE = 0,
	AFTERIMAGE_INPUT_TYPE = 1,
	AFTERIMAGE_MESSAGE_TYPE = 2,
	AFTERIMAGE_REQUEST_TYPE = 3,
	AFTERIMAGE_REPLY_TYPE = 4 /* it follows its request, and has the same name */
};

typedef struct afterimage_type_layout {
	uint32_t use;
	afterimage_field record; /* a struct, with the type's name */
} afterimage_type_layout;

/* The entity types come first, then the inputs, then the messages, each in the order of the description. */
typedef struct afterimage_layout {
	const char *name;
	uint32_t tick_rate;
	size_t type_count;
	const afterimage_type_layout *types;
} afterimage_layout;

/* Makes a schema from a description in JSON. */
afterimage_status afterimage_schema_new(const char *description, afterimage_schema *schema);
/* Makes the schema of a Go game, from what `afterimage gen schema` or json.Marshal gives. Each integer takes the
 * narrowest type that holds its range. */
afterimage_status afterimage_schema_import(const char *exported, afterimage_schema *schema);
/* Servers and clients that were made from the schema carry on. */
afterimage_status afterimage_schema_free(afterimage_schema schema);
afterimage_status afterimage_schema_layout(afterimage_schema schema, afterimage_layout *layout);
afterimage_status afterimage_schema_find(afterimage_schema schema, uint32_t use, const char *name,
                                         afterimage_type *type);

/* ---- What both ends give ---- */

typedef struct afterimage_vec3 {
	float x, y, z; /* a 2D game leaves z zero */
} afterimage_vec3;

typedef struct afterimage_transform {
	afterimage_vec3 position;
	float rotation[4];
} afterimage_transform;

/* The records are copies. You may change them, and write them back. */
typedef struct afterimage_entities {
	size_t count;
	const afterimage_entity *ids;
	void *records;
	const void *before;    /* for AFTERIMAGE_CHANGED, each record just before its change; otherwise NULL */
	const bool *destroyed; /* for AFTERIMAGE_DESPAWNED, false for one that only left the view; otherwise NULL */
} afterimage_entities;

typedef struct afterimage_input {
	afterimage_peer peer; /* 0 in a prediction */
	double view_time;     /* the server time that the player had on screen, in ticks */
	double age;           /* how late it runs */
	bool guessed;         /* it has not arrived, so the last is repeated */
} afterimage_input;

typedef struct afterimage_inputs {
	size_t count;
	const afterimage_input *about;
	const void *records;
} afterimage_inputs;

typedef struct afterimage_envelope {
	afterimage_peer peer; /* the sender, on a server */
	uint64_t request;     /* the number of a request, or of the one that a reply answers; otherwise 0 */
	const char *error;    /* why a request has no answer, in which case its record is zero; otherwise NULL */
} afterimage_envelope;

typedef struct afterimage_messages {
	size_t count;
	const afterimage_envelope *about;
	const void *records;
} afterimage_messages;

typedef struct afterimage_step {
	int64_t tick;
	float dt; /* 0 while paused */
	bool paused;
	bool replay; /* a client has run this tick before, or will run it again: play no sounds */
} afterimage_step;

/* ---- A server ---- */

/* Makes a server and, unless its options say otherwise, listens. options is JSON, or NULL. */
afterimage_status afterimage_server_new(afterimage_schema schema, const char *options, afterimage_server *server);
/* Tells every client the reason, which may be NULL, and frees the server. It waits up to 3 s for reliable messages. */
afterimage_status afterimage_server_close(afterimage_server server, const char *reason);

/* Each is empty if the server has none. */
typedef struct afterimage_addresses {
	const char *url, *udp, *inspector_url;
} afterimage_addresses;
afterimage_status afterimage_server_addresses(afterimage_server server, afterimage_addresses *addresses);

enum {
	AFTERIMAGE_JOINED = 0, /* text is the account that the peer was admitted with */
	/* text is the reason. The peer can be named until the tick ends, when what it still owns is destroyed. */
	AFTERIMAGE_LEFT = 1,
	/* With the option approveJoins: id is a ticket for afterimage_server_admit or _refuse, and text the credentials. */
	AFTERIMAGE_WANTS_TO_JOIN = 2
};

typedef struct afterimage_event {
	uint32_t kind;
	uint64_t id; /* the peer, or a ticket */
	const char *text;
} afterimage_event;

typedef struct afterimage_tick {
	afterimage_step step;
	size_t event_count;
	const afterimage_event *events;
} afterimage_tick;

/* Call these at the schema's tick rate, with the game's step between them. The first reads what has arrived, and the
 * second sends the result. The world may also be changed between ticks. */
afterimage_status afterimage_server_begin_tick(afterimage_server server, afterimage_tick *tick);
afterimage_status afterimage_server_end_tick(afterimage_server server);

/* Answer a ticket within 30 s. A client that resumes needs none. */
afterimage_status afterimage_server_admit(afterimage_server server, uint64_t ticket, const char *account);
afterimage_status afterimage_server_refuse(afterimage_server server, uint64_t ticket, const char *reason);

afterimage_status afterimage_server_set_paused(afterimage_server server, bool paused);
/* Destroys every entity but those to keep. Peers stay. */
afterimage_status afterimage_server_new_round(afterimage_server server, const afterimage_entity *keep, size_t count);

typedef struct afterimage_server_stats {
	double load, send_load; /* the share of their time that ticks take, and the part of that for packets */
	double near_interval, far_interval;
	int64_t shed_level, peers, entities;
	int64_t bytes_sent; /* payload, to all peers so far */
	int64_t faults;     /* values that could not be sent as they were */
} afterimage_server_stats;
/* size is that of the struct, so that later versions can add to it. */
afterimage_status afterimage_server_get_stats(afterimage_server server, afterimage_server_stats *stats, size_t size);

/* ---- A server's entities ---- */

/* Spawns count entities, and fills ids. owner may be 0. */
afterimage_status afterimage_server_spawn(afterimage_server server, afterimage_type type, afterimage_peer owner,
                                          const void *records, size_t size, size_t count, afterimage_entity *ids);
/* Spawns one for the owner of another, whose client may have predicted it with afterimage_client_spawn_by. */
afterimage_status afterimage_server_spawn_by(afterimage_server server, afterimage_type type, afterimage_entity by,
                                             const void *record, size_t size, afterimage_entity *id);
afterimage_status afterimage_server_destroy(afterimage_server server, const afterimage_entity *ids, size_t count);
/* Replaces the entities' values, and wakes them. What has not changed costs no bytes. */
afterimage_status afterimage_server_write(afterimage_server server, afterimage_type type, const afterimage_entity *ids,
                                          const void *records, size_t size, size_t count);
/* Gives the entities that are awake. */
afterimage_status afterimage_server_read(afterimage_server server, afterimage_type type, size_t size,
                                         afterimage_entities *entities);
/* Gives the entities named, in that order, and wakes none. */
afterimage_status afterimage_server_get(afterimage_server server, afterimage_type type, const afterimage_entity *ids,
                                        size_t size, size_t count, afterimage_entities *entities);
/* Gives those within a radius, by their positions when state was last sent. */
afterimage_status afterimage_server_near(afterimage_server server, afterimage_type type, afterimage_vec3 centre,
                                         float radius, size_t size, afterimage_entities *entities);

afterimage_status afterimage_server_teleport(afterimage_server server, afterimage_entity entity);
afterimage_status afterimage_server_sleep(afterimage_server server, afterimage_entity entity);
/* With a parent of 0 it detaches. Both rewrite the child's position and orientation. */
afterimage_status afterimage_server_attach(afterimage_server server, afterimage_entity child, afterimage_entity parent);
afterimage_status afterimage_server_transform(afterimage_server server, afterimage_entity entity,
                                              afterimage_transform *transform);
afterimage_status afterimage_server_set_owner(afterimage_server server, afterimage_entity entity,
                                              afterimage_peer owner);
/* Gives the owner and the peer that the entity is delegated to, or 0 for either. */
afterimage_status afterimage_server_get_peers(afterimage_server server, afterimage_entity entity,
                                              afterimage_peer *owner, afterimage_peer *authority);
/* Hands an entity's state to a peer, or with 0 takes it back. Each afterimage_server_begin_tick then gives the entity
 * what the client sent for that tick. To reject or correct that, write another value before the tick ends. */
afterimage_status afterimage_server_delegate(afterimage_server server, afterimage_type type, afterimage_entity entity,
                                             afterimage_peer peer);

afterimage_status afterimage_server_set_zones(afterimage_server server, afterimage_entity entity,
                                              const char *const *zones, size_t count);
afterimage_status afterimage_server_set_team(afterimage_server server, afterimage_entity entity, const char *zone);
afterimage_status afterimage_server_set_private(afterimage_server server, afterimage_entity entity, bool is_private);
afterimage_status afterimage_server_set_always_visible(afterimage_server server, afterimage_entity entity, bool always);
afterimage_status afterimage_server_set_extent(afterimage_server server, afterimage_entity entity, float radius);
afterimage_status afterimage_server_set_interval(afterimage_server server, afterimage_entity entity, double interval);
afterimage_status afterimage_server_set_priority(afterimage_server server, afterimage_entity entity, float priority);

/* ---- A server's peers ---- */

afterimage_status afterimage_peer_kick(afterimage_server server, afterimage_peer peer, const char *reason);
afterimage_status afterimage_peer_follow(afterimage_server server, afterimage_peer peer, const afterimage_entity *ids,
                                         size_t count);
afterimage_status afterimage_peer_look_from(afterimage_server server, afterimage_peer peer,
                                            const afterimage_vec3 *points, size_t count);
/* With a target of 0 the peer has its own view again. */
afterimage_status afterimage_peer_spectate(afterimage_server server, afterimage_peer peer, afterimage_peer target);
afterimage_status afterimage_peer_spectate_team(afterimage_server server, afterimage_peer peer, const char *zone);
afterimage_status afterimage_peer_set_view_radius(afterimage_server server, afterimage_peer peer, float radius);
afterimage_status afterimage_peer_set_zones(afterimage_server server, afterimage_peer peer, const char *const *zones,
                                            size_t count);

enum { AFTERIMAGE_AS_USUAL = 0, AFTERIMAGE_SHOW = 1, AFTERIMAGE_HIDE = 2 };
afterimage_status afterimage_peer_set_visibility(afterimage_server server, afterimage_peer peer,
                                                 const afterimage_entity *ids, size_t count, uint32_t visibility);
afterimage_status afterimage_peer_set_priority(afterimage_server server, afterimage_peer peer, afterimage_entity entity,
                                               float factor);
afterimage_status afterimage_peer_set_budget(afterimage_server server, afterimage_peer peer, int32_t bytes_per_second);
afterimage_status afterimage_peer_set_tolerance(afterimage_server server, afterimage_peer peer, float distance,
                                                float degrees, float grows_every);

/* The first field in which a prediction was wrong, and its values as text. They are empty if there was none. */
typedef struct afterimage_misprediction {
	const char *field, *predicted, *actual;
	int64_t tick;
	bool guessed; /* the server had just run a tick without this client's input */
} afterimage_misprediction;

typedef struct afterimage_peer_stats {
	double round_trip, loss;
	int64_t budget, bytes_sent, in_view, corrections;
	afterimage_misprediction misprediction;
	bool away, view_full;
} afterimage_peer_stats;
afterimage_status afterimage_peer_get_stats(afterimage_server server, afterimage_peer peer,
                                            afterimage_peer_stats *stats, size_t size);

/* ---- A server's inputs, history and messages ---- */

/* Gives every peer's input for this tick. */
afterimage_status afterimage_server_inputs(afterimage_server server, afterimage_type type, size_t size,
                                           afterimage_inputs *inputs);

/* A moment of the past: what a peer had on screen when it gave this tick's input of a type or, with a peer of 0, the
 * true history at a time in ticks. */
typedef struct afterimage_moment {
	afterimage_peer peer;
	afterimage_type input;
	double time;
} afterimage_moment;

/* These give entities as they were, also those that have been destroyed since, and leave out what was not there. */
afterimage_status afterimage_server_rewind(afterimage_server server, afterimage_moment moment, afterimage_type type,
                                           const afterimage_entity *ids, size_t size, size_t count,
                                           afterimage_entities *entities);
afterimage_status afterimage_server_rewind_near(afterimage_server server, afterimage_moment moment,
                                                afterimage_type type, afterimage_vec3 centre, float radius, size_t size,
                                                afterimage_entities *entities);
/* It is AFTERIMAGE_STALE for an entity that was not there. */
afterimage_status afterimage_server_rewind_transform(afterimage_server server, afterimage_moment moment,
                                                     afterimage_entity entity, afterimage_transform *transform);

/* Set one of peer, viewers_of and zone, or none for everyone. */
typedef struct afterimage_recipients {
	afterimage_peer peer;
	afterimage_entity viewers_of;
	const char *zone;
	const afterimage_peer *except;
	size_t except_count;
} afterimage_recipients;

/* to may be NULL, for everyone. */
afterimage_status afterimage_server_send(afterimage_server server, afterimage_type type,
                                         const afterimage_recipients *to, const void *record, size_t size);
/* Gives the messages or requests of a type that arrived in this tick. */
afterimage_status afterimage_server_messages(afterimage_server server, afterimage_type type, size_t size,
                                             afterimage_messages *messages);
/* Answers a request, in this tick or a later one: with a record of its reply type, or else with an error for the
 * client. A peer may have 1,024 unanswered, and more are refused. */
afterimage_status afterimage_server_reply(afterimage_server server, uint64_t request, const void *record, size_t size,
                                          const char *error);

/* ---- A client ---- */

/* Starts to join the server at a URL such as "http://localhost:7777", and returns at once. The outcome comes from
 * afterimage_client_update. options is JSON, or NULL. */
afterimage_status afterimage_client_connect(afterimage_schema schema, const char *url, const char *options,
                                            afterimage_client *client);
/* Joins a server in this process, with no socket and no approval. */
afterimage_status afterimage_client_connect_local(afterimage_server server, const char *account, const char *options,
                                                  afterimage_client *client);
/* Leaves, and frees the client. It is needed after AFTERIMAGE_DISCONNECTED too. */
afterimage_status afterimage_client_close(afterimage_client client);

typedef struct afterimage_frame {
	double render_time; /* the server time on screen, in ticks */
	bool connected;     /* false while joining; it stays true while the client resumes */
	bool loaded;        /* all that the client could see when it joined, or the round began, is on screen */
	bool paused, interrupted;
} afterimage_frame;

/* Reads what has arrived, sends what is due, predicts, and moves every entity to the render time. Call it once a frame.
 */
afterimage_status afterimage_client_update(afterimage_client client, afterimage_frame *frame);
/* The same, but runs no step: for the frames between those in which an engine's physics may run. It needs the option
 * fixedSteps, and an afterimage_client_update about once a tick. */
afterimage_status afterimage_client_redraw(afterimage_client client, afterimage_frame *frame);

enum {
	AFTERIMAGE_ALL = 0,
	/* These four tell what the last update did. */
	AFTERIMAGE_SPAWNED = 1,
	AFTERIMAGE_MOVED = 2,   /* those just spawned, and those whose blending fields have changed */
	AFTERIMAGE_CHANGED = 3, /* each change to the other fields, in order; an entity can come several times */
	AFTERIMAGE_DESPAWNED = 4,
	AFTERIMAGE_OWNED = 5,
	AFTERIMAGE_DELEGATED = 6,
	AFTERIMAGE_SIMULATED = 7, /* within a step: those that it is to move */
	/* AFTERIMAGE_MOVED at less cost: each field of the record that is itself a span is left empty. */
	AFTERIMAGE_MOVED_WITHOUT_SPANS = 8
};

/* These give entities as they are drawn. Within a step, AFTERIMAGE_ALL and _get give them as that step sees them. */
afterimage_status afterimage_client_read(afterimage_client client, afterimage_type type, uint32_t selection,
                                         size_t size, afterimage_entities *entities);
afterimage_status afterimage_client_get(afterimage_client client, afterimage_type type, const afterimage_entity *ids,
                                        size_t size, size_t count, afterimage_entities *entities);
/* Changes entities that are delegated to this client or, within a step, any that it sees. */
afterimage_status afterimage_client_write(afterimage_client client, afterimage_type type, const afterimage_entity *ids,
                                          const void *records, size_t size, size_t count);
afterimage_status afterimage_client_transform(afterimage_client client, afterimage_type type, afterimage_entity entity,
                                              afterimage_transform *transform);

/* Gives the player's input as it is now. It holds until the next call, and a press counts for one tick. */
afterimage_status afterimage_client_set_input(afterimage_client client, afterimage_type type, const void *record,
                                              size_t size);

afterimage_status afterimage_client_send(afterimage_client client, afterimage_type type, const void *record,
                                         size_t size);
/* Sends a request. Exactly one reply follows, among the messages of the next type. A timeout of 0 is 10 s. */
afterimage_status afterimage_client_ask(afterimage_client client, afterimage_type type, const void *record, size_t size,
                                        double timeout, uint64_t *request);
/* Gives the messages or replies of a type that the last update delivered. */
afterimage_status afterimage_client_messages(afterimage_client client, afterimage_type type, size_t size,
                                             afterimage_messages *messages);

/* Makes the link worse, for testing: jitter varies each delay by up to that much either way, and loss is a share from
 * 0 to 1, in each direction. What is sent leaves in an update, so up to a frame later. */
afterimage_status afterimage_client_simulate_link(afterimage_client client, double round_trip, double jitter,
                                                  double loss);

typedef struct afterimage_client_stats {
	double round_trip, delay, loss, corrected_distance;
	int64_t bytes_received, entities, corrections;
	afterimage_misprediction misprediction;
} afterimage_client_stats;
afterimage_status afterimage_client_get_stats(afterimage_client client, afterimage_client_stats *stats, size_t size);

/* ---- Prediction ----
 *
 * The step function runs within afterimage_client_update, on its thread, for each tick that is predicted or replayed.
 * It reads AFTERIMAGE_SIMULATED and its input, and writes the result. It must keep nothing from one call to the next,
 * must return (no longjmp, no exception), and cannot update or close the client. */

typedef void (*afterimage_step_function)(void *user, afterimage_client client, const afterimage_step *step);
afterimage_status afterimage_client_set_step(afterimage_client client, afterimage_step_function step, void *user);
/* Predicts the client's own entities of a type. If the type is predicted by all, others lists those of other players
 * to predict too, in place of the last list. */
afterimage_status afterimage_client_predict(afterimage_client client, afterimage_type type,
                                            const afterimage_entity *others, size_t count);

/* The rest work only within a step. This gives one input: the client's own for that tick, as the server will read it.
 */
afterimage_status afterimage_client_inputs(afterimage_client client, afterimage_type type, size_t size,
                                           afterimage_inputs *inputs);
/* id is 0 if the client leaves the spawn to the server. */
afterimage_status afterimage_client_spawn_by(afterimage_client client, afterimage_type type, afterimage_entity by,
                                             const void *record, size_t size, afterimage_entity *id);
afterimage_status afterimage_client_destroy(afterimage_client client, afterimage_entity entity);
afterimage_status afterimage_client_teleport(afterimage_client client, afterimage_entity entity);
afterimage_status afterimage_client_sleep(afterimage_client client, afterimage_entity entity);
afterimage_status afterimage_client_attach(afterimage_client client, afterimage_entity child, afterimage_entity parent);

#ifdef __cplusplus
}
#endif

#endif
