/* The methods of AfterimageNative for a client. */
#include <math.h>
#include <string.h>

#include "native.h"

#define CLIENT (c->self->client)

static afterimage_entities selection(const Call *c, uint32_t which) {
	afterimage_entities entities = {0};
	checked(lib.client_read(CLIENT, c->table->type, which, c->table->record->size, &entities));
	return entities;
}

static void start_client(Call *c) {
	c->result =
	    variant_bool(succeeded(c->self, lib.client_connect(c->self->schema, c->args[0].s, c->args[1].s, &CLIENT)));
}

/* Takes whether steps may run. */
static void update(Call *c) {
	c->result = variant_bool(
	    succeeded(c->self, (c->args[0].b ? lib.client_update : lib.client_redraw)(CLIENT, &c->self->frame)));
}

static void get_frame(Call *c) {
	PUT_FLOAT(c->self->frame, render_time);
	PUT_BOOL(c->self->frame, connected);
	PUT_BOOL(c->self->frame, loaded);
	PUT_BOOL(c->self->frame, paused);
}

/* Makes rows for the entities that have just appeared, and gives those that had none. */
static void take_spawned(Call *c) {
	const afterimage_entities spawned = selection(c, AFTERIMAGE_SPAWNED);
	for (size_t i = 0; i < spawned.count; i++) {
		if (!table_find(c->table, spawned.ids[i])) {
			Row *row = row_new(c->table);
			row->entity = spawned.ids[i];
			value_assign(c->table->record, row->value, record_at(c->table, spawned.records, i));
			table_insert(c->table, row);
			append(&c->result, variant_int((int64_t)row->entity));
		}
	}
}

static void get_despawned(Call *c) {
	const afterimage_entities gone = selection(c, AFTERIMAGE_DESPAWNED);
	for (size_t i = 0; i < gone.count; i++) {
		put_at(&c->result, variant_int((int64_t)gone.ids[i]), variant_bool(gone.destroyed[i]));
	}
}

static void forget(Call *c) {
	table_remove(c->table, c->row);
}

static void bind_row(Call *c) {
	row_set_targets(c->table, c->row, c->variants[2]);
	row_apply(c->table, c->row, c->row->value, UNCHANGED_TOO);
}

static void apply_each(const Call *c, const afterimage_entities *entities, unsigned options) {
	for (size_t i = 0; i < entities->count; i++) {
		Row *row = table_find(c->table, entities->ids[i]);
		if (row) {
			row_apply(c->table, row, record_at(c->table, entities->records, i), options);
		}
	}
}

/* Moves all the nodes of a type, and gives whether anything has changed that does not blend. */
static void apply(Call *c) {
	const afterimage_entities changed = selection(c, AFTERIMAGE_CHANGED);
	const afterimage_entities moved = selection(c, AFTERIMAGE_MOVED_WITHOUT_SPANS);
	apply_each(c, &changed, ALL_COLUMNS);
	table_move(c->table, &moved);
	c->result = variant_bool(changed.count > 0);
}

/* Takes a selection whose nodes the game changes too, sets them, and gives their entities. */
static void apply_selection(Call *c) {
	const afterimage_entities chosen = selection(c, (uint32_t)c->args[1].id);
	const bool simulated = c->args[1].id == AFTERIMAGE_SIMULATED;
	for (size_t i = 0; i < chosen.count; i++) {
		Row *row = simulated ? table_find(c->table, chosen.ids[i]) : NULL;
		if (row) {
			row_poll(c->table, row, POLLED_ONLY); /* so that a change outside the step is undone */
		}
		append(&c->result, variant_int((int64_t)chosen.ids[i]));
	}
	apply_each(c, &chosen, simulated ? READ_BACK | POLLED_ONLY | WHOLE_TRANSFORM : READ_BACK);
}

/* Takes a selection, and gives the library what the game has changed in its nodes. */
static void store_selection(Call *c) {
	const afterimage_entities chosen = selection(c, (uint32_t)c->args[1].id);
	for (size_t i = 0; i < chosen.count; i++) {
		Row *row = table_find(c->table, chosen.ids[i]);
		if (row && row_poll(c->table, row, POLLED_ONLY)) {
			table_stage(c->table, row);
		}
	}
	write_staged(c->table, CLIENT, lib.client_write);
}

static const afterimage_field *with_role(const afterimage_field *record, uint32_t role) {
	for (size_t i = 0; i < record->count; i++) {
		if (record->members[i].role == role) {
			return &record->members[i];
		}
	}
	return NULL;
}

/* Reads a record's place. An angle turns about Z beside a 2D position, and otherwise about Y. */
static afterimage_transform place_of(const void *record, const afterimage_field *position,
                                     const afterimage_field *turn) {
	afterimage_transform place = {.rotation[3] = 1};
	float at[3] = {0};
	for (size_t i = 0; i < position->count; i++) {
		at[i] = (float)value_component(position, offset_by(record, position->offset), i);
	}
	place.position = (afterimage_vec3){at[0], at[1], at[2]};
	if (turn && turn->kind == AFTERIMAGE_ROTATION) {
		for (size_t i = 0; i < 4; i++) {
			place.rotation[i] = (float)value_component(turn, offset_by(record, turn->offset), i);
		}
	} else if (turn) {
		const float half = (float)value_component(turn, offset_by(record, turn->offset), 0) / 2;
		place.rotation[position->count == 2 ? 2 : 1] = sinf(half);
		place.rotation[3] = cosf(half);
	}
	return place;
}

/* Writes the rows of a MultiMesh's matrix: three of them, or in 2D two. */
static void write_matrix(float *out, const afterimage_transform *place, size_t rows) {
	const float x = place->rotation[0], y = place->rotation[1], z = place->rotation[2], w = place->rotation[3];
	const float matrix[3][4] = {
	    {1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w), place->position.x},
	    {2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w), place->position.y},
	    {2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y), place->position.z},
	};
	memcpy(out, matrix, rows * sizeof *matrix);
}

/* Takes the rows of a matrix, whether a colour follows it, and the floats of an instance. It gives a MultiMesh's
 * buffer, with an instance for each entity. */
static void get_instances(Call *c) {
	const afterimage_field *record = c->table->record, *position = with_role(record, AFTERIMAGE_POSITION);
	const afterimage_field *turn = with_role(record, AFTERIMAGE_ORIENTATION),
	                       *parent = with_role(record, AFTERIMAGE_PARENT);
	const afterimage_entities all = selection(c, AFTERIMAGE_ALL);
	const size_t rows = c->args[1].id == 2 ? 2 : 3, colours = c->args[2].b ? 4 : 0, stride = (size_t)c->args[3].id;
	if (!position || all.count == 0 || stride < 4 * rows + colours || stride > 20) {
		return;
	}
	drop(&c->result);
	c->result = variant_packed(TYPE(PACKED_FLOAT32_ARRAY), all.count * stride);
	float *out = gd.packed_float32_array_operator_index(inside(&c->result), 0);
	for (size_t i = 0; i < all.count; i++, out += stride) {
		const void *value = record_at(c->table, all.records, i);
		afterimage_transform place = place_of(value, position, turn);
		if (parent && *(const afterimage_entity *)offset_by(value, parent->offset)) {
			lib.client_transform(CLIENT, c->table->type, all.ids[i], &place);
		}
		write_matrix(out, &place, rows);
		memcpy(out + 4 * rows, (const float[]){1, 1, 1, 1}, colours * sizeof(float));
	}
}

static void run_step(void *user, afterimage_client client, const afterimage_step *step) {
	(void)client;
	const Variant tick = variant_int(step->tick), replay = variant_bool(step->replay);
	if (!step->paused) {
		Variant result = call_method(&((Native *)user)->step, "call", (const Variant *[]){&tick, &replay}, 2);
		drop(&result);
	}
}

static void predict(Call *c) {
	drop(&c->self->step);
	gd.variant_new_copy(&c->self->step, c->variants[1]);
	lib.client_set_step(CLIENT, run_step, c->self);
	c->result = variant_bool(succeeded(c->self, lib.client_predict(CLIENT, c->table->type, NULL, 0)));
}

static void step_input(Call *c) {
	afterimage_inputs inputs;
	if (checked(lib.client_inputs(CLIENT, c->table->type, c->table->record->size, &inputs))) {
		drop(&c->result);
		c->result = value_to_variant(c->table->record, inputs.records);
	}
}

static void step_teleport(Call *c) {
	checked(lib.client_teleport(CLIENT, c->args[0].id));
}

static void give_record(Call *c, __typeof__(afterimage_client_send) *give) {
	Table *table = c->table;
	c->result = variant_bool(fill_scratch(table, c->variants[1]) &&
	                         checked(give(CLIENT, table->type, table->scratch, table->record->size)));
	value_release(table->record, table->scratch);
}

static void set_input(Call *c) {
	give_record(c, lib.client_set_input);
}

static void client_send(Call *c) {
	give_record(c, lib.client_send);
}

static void ask(Call *c) {
	Table *table = c->table;
	uint64_t request = 0;
	if (fill_scratch(table, c->variants[1])) {
		checked(lib.client_ask(CLIENT, table->type, table->scratch, table->record->size, c->args[2].f, &request));
	}
	value_release(table->record, table->scratch);
	c->result = variant_int((int64_t)request);
}

static void client_messages(Call *c) {
	give_messages(c, CLIENT, lib.client_messages);
}

static void simulate_link(Call *c) {
	checked(lib.client_simulate_link(CLIENT, c->args[0].f, c->args[1].f, c->args[2].f));
}

static void client_stats(Call *c) {
	afterimage_client_stats stats;
	if (checked(lib.client_get_stats(CLIENT, &stats, sizeof stats))) {
		PUT_FLOAT(stats, round_trip);
		PUT_FLOAT(stats, delay);
		PUT_FLOAT(stats, loss);
		PUT_FLOAT(stats, corrected_distance);
		PUT_INT(stats, bytes_received);
		PUT_INT(stats, entities);
		PUT_INT(stats, corrections);
		put(&c->result, "misprediction", misprediction_to_variant(&stats.misprediction));
	}
}

const Method client_methods[] = {
    {"start_client", "ss", 'b', start_client},
    {"update", "b", 'b', update},
    {"get_frame", "", 'd', get_frame},
    {"take_spawned", "t", 'a', take_spawned},
    {"get_despawned", "t", 'd', get_despawned},
    {"forget", "tr", 0, forget},
    {"bind", "tra", 0, bind_row},
    {"apply", "t", 'b', apply},
    {"apply_selection", "ti", 'a', apply_selection},
    {"store_selection", "ti", 0, store_selection},
    {"get_instances", "tibi", 'm', get_instances},
    {"predict", "tc", 'b', predict},
    {"step_input", "t", 'd', step_input},
    {"step_teleport", "i", 0, step_teleport},
    {"set_input", "td", 'b', set_input},
    {"client_send", "td", 'b', client_send},
    {"ask", "tdf", 'i', ask},
    {"client_messages", "t", 'a', client_messages},
    {"simulate_link", "fff", 0, simulate_link},
    {"client_stats", "", 'd', client_stats},
    {0},
};
