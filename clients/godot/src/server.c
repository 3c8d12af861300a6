/* The methods of AfterimageNative for a server. */
#include <math.h>
#include <stdlib.h>

#include "native.h"

#define SERVER (c->self->server)
#define ID(n) (c->args[n].id)
#define REAL(n) ((float)c->args[n].f)

/* Each of these passes its arguments on, and returns whether that went well. */
#define PLAIN_METHODS(X) \
	X(set_paused, "b", server_set_paused, c->args[0].b) \
	X(teleport, "i", server_teleport, ID(0)) \
	X(set_owner, "ii", server_set_owner, ID(0), ID(1)) \
	X(delegate, "tii", server_delegate, c->table->type, ID(1), ID(2)) \
	X(set_team, "is", server_set_team, ID(0), c->args[1].s) \
	X(set_private, "ib", server_set_private, ID(0), c->args[1].b) \
	X(set_always_visible, "ib", server_set_always_visible, ID(0), c->args[1].b) \
	X(set_extent, "if", server_set_extent, ID(0), REAL(1)) \
	X(set_interval, "if", server_set_interval, ID(0), c->args[1].f) \
	X(set_priority, "if", server_set_priority, ID(0), REAL(1)) \
	X(kick, "is", peer_kick, ID(0), c->args[1].s) \
	X(spectate, "ii", peer_spectate, ID(0), ID(1)) \
	X(spectate_team, "is", peer_spectate_team, ID(0), c->args[1].s) \
	X(set_view_radius, "if", peer_set_view_radius, ID(0), REAL(1)) \
	X(set_visibility, "iii", peer_set_visibility, ID(0), &ID(1), 1, (uint32_t)ID(2)) \
	X(set_priority_for, "iif", peer_set_priority, ID(0), ID(1), REAL(2)) \
	X(set_budget, "ii", peer_set_budget, ID(0), c->args[1].i > INT32_MAX ? INT32_MAX : (int32_t)c->args[1].i) \
	X(set_tolerance, "ifff", peer_set_tolerance, ID(0), REAL(1), REAL(2), REAL(3))

#define DEFINE(name, arguments, function, ...) \
	static void name(Call *c) { \
		c->result = variant_bool(checked(lib.function(SERVER, __VA_ARGS__))); \
	}
PLAIN_METHODS(DEFINE)

static void start_server(Call *c) {
	c->result = variant_bool(succeeded(c->self, lib.server_new(c->self->schema, c->args[0].s, &SERVER)));
}

static void get_addresses(Call *c) {
	afterimage_addresses addresses;
	if (checked(lib.server_addresses(SERVER, &addresses))) {
		put(&c->result, "url", variant_text(addresses.url));
		put(&c->result, "udp", variant_text(addresses.udp));
		put(&c->result, "inspector_url", variant_text(addresses.inspector_url));
	}
}

static void begin_tick(Call *c) {
	afterimage_tick tick;
	if (!succeeded(c->self, lib.server_begin_tick(SERVER, &tick))) {
		return;
	}
	Variant events = variant_empty(TYPE(ARRAY));
	for (size_t i = 0; i < tick.event_count; i++) {
		Variant event = variant_empty(TYPE(DICTIONARY));
		put(&event, "kind", variant_int(tick.events[i].kind));
		put(&event, "id", variant_int((int64_t)tick.events[i].id));
		put(&event, "text", variant_text(tick.events[i].text));
		append(&events, event);
	}
	PUT_INT(tick.step, tick);
	PUT_BOOL(tick.step, paused);
	put(&c->result, "events", events);
}

static void end_tick(Call *c) {
	for (size_t type = 0; type < c->self->layout.type_count; type++) {
		Table *table = &c->self->tables[type];
		for (size_t i = 0; i < table->count; i++) {
			Row *row = table->rows[i];
			if (!row->dormant && row_poll(table, row, POLLED_ONLY)) {
				table_stage(table, row);
			}
		}
		write_staged(table, SERVER, lib.server_write);
	}
	checked(lib.server_end_tick(SERVER));
}

/* A client that has given up is no error of the game's. */
static void answer_join(Call *c) {
	c->result = variant_bool((c->args[1].b ? lib.server_admit : lib.server_refuse)(SERVER, ID(0), c->args[2].s) ==
	                         AFTERIMAGE_OK);
}

static void spawn(Call *c) {
	Table *table = c->table;
	Row *row = row_new(table);
	row_set_targets(table, row, c->variants[1]);
	row_poll(table, row, ALL_COLUMNS);
	if (checked(lib.server_spawn(SERVER, table->type, 0, row->value, table->record->size, 1, &row->entity))) {
		table_insert(table, row);
		c->result = variant_int((int64_t)row->entity);
	} else {
		row_free(table, row);
	}
}

static void destroy(Call *c) {
	checked(lib.server_destroy(SERVER, &c->row->entity, 1));
	table_remove(c->table, c->row);
}

static void write_row(const Call *c) {
	checked(lib.server_write(SERVER, c->table->type, &c->row->entity, c->row->value, c->table->record->size, 1));
	if (c->row->dormant) {
		checked(lib.server_sleep(SERVER, c->row->entity));
	}
}

/* Reads every property now, those that are not polled too, and sets whether the row is dormant. */
static void refresh(Call *c) {
	c->row->dormant = c->args[2].b;
	row_poll(c->table, c->row, ALL_COLUMNS);
	write_row(c);
}

/* Gives a node the transform that a predicting client makes of its record. */
static void prepare_step(Call *c) {
	if (row_poll(c->table, c->row, POLLED_ONLY)) {
		write_row(c);
	}
	row_apply(c->table, c->row, c->row->value, POLLED_ONLY | READ_BACK | WHOLE_TRANSFORM);
}

static const void *servers_record(const Call *c) {
	afterimage_entities got;
	return checked(lib.server_get(SERVER, c->table->type, &c->row->entity, c->table->record->size, 1, &got))
	           ? got.records
	           : NULL;
}

/* Gives the fields of a delegated entity that its client has changed in this tick. */
static void get_proposal(Call *c) {
	const void *proposed = servers_record(c);
	for (size_t i = 0; proposed && i < c->table->record->count; i++) {
		const afterimage_field *field = c->table->columns[i].field;
		const void *value = offset_by(proposed, field->offset);
		if (!value_equal(field, value, offset_by(c->row->value, field->offset))) {
			put(&c->result, field->name, value_to_variant(field, value));
		}
	}
}

/* A change that the server's own game has made since the last tick wins, even over a proposal that is accepted. */
static void settle_proposal(Call *c) {
	const void *proposed = servers_record(c);
	if (proposed && !row_poll(c->table, c->row, POLLED_ONLY) && c->args[2].b) {
		row_apply(c->table, c->row, proposed, POLLED_ONLY | READ_BACK);
	}
	if (proposed && !value_equal(c->table->record, proposed, c->row->value)) {
		write_row(c);
	}
}

static void set_zones_with(Call *c, __typeof__(afterimage_peer_set_zones) *set) {
	const size_t count = size_of(c->variants[1]);
	char **zones = allocate(count, sizeof *zones);
	for (size_t i = 0; i < count; i++) {
		Variant zone = element_of(c->variants[1], i);
		zones[i] = utf8_of(&zone, NULL);
		drop(&zone);
	}
	checked(set(SERVER, ID(0), (const char *const *)zones, count));
	for (size_t i = 0; i < count; i++) {
		free(zones[i]);
	}
	free(zones);
}

static void set_zones(Call *c) {
	set_zones_with(c, lib.server_set_zones);
}

static void set_peer_zones(Call *c) {
	set_zones_with(c, lib.peer_set_zones);
}

/* Reads an Array as a list of elements, which the caller releases. */
static bool list_of(const afterimage_field *list, afterimage_span *span, const Variant *array) {
	Problem problem = {0};
	*span = (afterimage_span){0};
	return value_from_variant(list, span, array, &problem);
}

#define LIST_OF(element_kind, type, components) \
	{ \
		.name = "", .kind = AFTERIMAGE_LIST, .size = sizeof(afterimage_span), .count = SIZE_MAX, \
		.members = \
		    &(const afterimage_field){.name = "", .kind = element_kind, .size = sizeof(type), .count = components}, \
	}
static const afterimage_field id_list = LIST_OF(AFTERIMAGE_ENTITY, uint64_t, 1);
static const afterimage_field point_list = LIST_OF(AFTERIMAGE_FLOAT, afterimage_vec3, 3);

static void follow(Call *c) {
	afterimage_span ids;
	if (list_of(&id_list, &ids, c->variants[1])) {
		checked(lib.peer_follow(SERVER, ID(0), ids.data, ids.count));
	}
	value_release(&id_list, &ids);
}

static void look_from(Call *c) {
	afterimage_span points;
	if (list_of(&point_list, &points, c->variants[1])) {
		checked(lib.peer_look_from(SERVER, ID(0), points.data, points.count));
	}
	value_release(&point_list, &points);
}

/* Takes the values, a peer, the entity whose viewers are meant, and the peers to leave out. */
static void server_send(Call *c) {
	Table *table = c->table;
	afterimage_span except;
	if (list_of(&id_list, &except, c->variants[4]) && fill_scratch(table, c->variants[1])) {
		const afterimage_recipients to = {ID(2), ID(3), NULL, except.data, except.count};
		c->result =
		    variant_bool(checked(lib.server_send(SERVER, table->type, &to, table->scratch, table->record->size)));
	}
	value_release(&id_list, &except);
	value_release(table->record, table->scratch);
}

static void server_messages(Call *c) {
	give_messages(c, SERVER, lib.server_messages);
}

static void server_inputs(Call *c) {
	afterimage_inputs inputs = {0};
	checked(lib.server_inputs(SERVER, c->table->type, c->table->record->size, &inputs));
	for (size_t i = 0; i < inputs.count; i++) {
		Variant input = variant_empty(TYPE(DICTIONARY));
		put(&input, "guessed", variant_bool(inputs.about[i].guessed));
		put(&input, "age", variant_float(inputs.about[i].age));
		put(&input, "values", value_to_variant(c->table->record, record_at(c->table, inputs.records, i)));
		put_at(&c->result, variant_int((int64_t)inputs.about[i].peer), input);
	}
}

static afterimage_moment screen_of(const Call *c, size_t peer_argument) {
	return (afterimage_moment){.peer = ID(peer_argument), .input = (afterimage_type)ID(peer_argument + 1)};
}

/* Takes an entity, a peer and an input type, and gives the entity's values on that peer's screen, if it was there. */
static void rewind_entity(Call *c) {
	afterimage_entities past = {0};
	checked(lib.server_rewind(SERVER, screen_of(c, 2), c->table->type, &ID(1), c->table->record->size, 1, &past));
	if (past.count > 0) {
		drop(&c->result);
		c->result = value_to_variant(c->table->record, past.records);
	}
}

static afterimage_vec3 along(afterimage_vec3 from, afterimage_vec3 direction, float share) {
	return (afterimage_vec3){from.x + share * direction.x, from.y + share * direction.y, from.z + share * direction.z};
}

static float dot(afterimage_vec3 a, afterimage_vec3 b) {
	return a.x * b.x + a.y * b.y + a.z * b.z;
}

/* Takes a peer, an input type, the ends of a segment and a reach. It gives the entities that were that near to the
 * segment on the peer's screen. */
static void rewind_along(Call *c) {
	const afterimage_moment screen = screen_of(c, 1);
	const afterimage_vec3 from = c->args[3].v, span = along(c->args[4].v, from, -1);
	const float reach = REAL(5), length_squared = fmaxf(dot(span, span), 1e-12f);
	afterimage_entities past = {0};
	checked(lib.server_rewind_near(SERVER, screen, c->table->type, along(from, span, 0.5f),
	                               sqrtf(length_squared) / 2 + reach, c->table->record->size, &past));
	for (size_t i = 0; i < past.count; i++) {
		afterimage_transform place;
		if (lib.server_rewind_transform(SERVER, screen, past.ids[i], &place) != AFTERIMAGE_OK) {
			continue;
		}
		const afterimage_vec3 offset = along(place.position, from, -1);
		const afterimage_vec3 gap = along(offset, span, -fminf(fmaxf(dot(offset, span) / length_squared, 0), 1));
		if (dot(gap, gap) <= reach * reach) {
			append(&c->result, variant_int((int64_t)past.ids[i]));
		}
	}
}

static void server_stats(Call *c) {
	afterimage_server_stats stats;
	if (checked(lib.server_get_stats(SERVER, &stats, sizeof stats))) {
		PUT_FLOAT(stats, load);
		PUT_FLOAT(stats, send_load);
		PUT_FLOAT(stats, near_interval);
		PUT_FLOAT(stats, far_interval);
		PUT_INT(stats, shed_level);
		PUT_INT(stats, peers);
		PUT_INT(stats, entities);
		PUT_INT(stats, bytes_sent);
		PUT_INT(stats, faults);
	}
}

static void peer_stats(Call *c) {
	afterimage_peer_stats stats;
	if (checked(lib.peer_get_stats(SERVER, ID(0), &stats, sizeof stats))) {
		PUT_FLOAT(stats, round_trip);
		PUT_FLOAT(stats, loss);
		PUT_INT(stats, budget);
		PUT_INT(stats, bytes_sent);
		PUT_INT(stats, in_view);
		PUT_INT(stats, corrections);
		PUT_BOOL(stats, away);
		PUT_BOOL(stats, view_full);
		put(&c->result, "misprediction", misprediction_to_variant(&stats.misprediction));
	}
}

#define LIST(name, arguments, ...) {#name, arguments, 'b', name},
const Method server_methods[] = {
    {"start_server", "s", 'b', start_server},
    {"get_addresses", "", 'd', get_addresses},
    {"begin_tick", "", 'd', begin_tick},
    {"end_tick", "", 0, end_tick},
    {"answer_join", "ibs", 'b', answer_join},
    {"spawn", "ta", 'i', spawn},
    {"destroy", "tr", 0, destroy},
    {"refresh", "trb", 0, refresh},
    {"prepare_step", "tr", 0, prepare_step},
    {"get_proposal", "tr", 'd', get_proposal},
    {"settle_proposal", "trb", 0, settle_proposal},
    {"set_zones", "ip", 0, set_zones},
    {"set_peer_zones", "ip", 0, set_peer_zones},
    {"follow", "ia", 0, follow},
    {"look_from", "ia", 0, look_from},
    {"server_send", "tdiia", 'b', server_send},
    {"server_messages", "t", 'a', server_messages},
    {"server_inputs", "t", 'd', server_inputs},
    {"rewind", "tiii", 'd', rewind_entity},
    {"rewind_along", "tiivvf", 'a', rewind_along},
    {"server_stats", "", 'd', server_stats},
    {"peer_stats", "i", 'd', peer_stats},
    PLAIN_METHODS(LIST){0},
};
