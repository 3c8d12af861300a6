#include "native.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void keep_error(Native *self, const char *text) {
	drop(&self->error);
	self->error = variant_text(text);
}

static void print_error(const char *problem) {
	char text[2560];
	snprintf(text, sizeof text, "Afterimage: %s", problem);
	gd.print_error(text, "Afterimage", "", 0, false);
}

bool succeeded(Native *self, afterimage_status status) {
	if (status != AFTERIMAGE_OK) {
		keep_error(self, lib.error());
	}
	return status == AFTERIMAGE_OK;
}

bool checked(afterimage_status status) {
	if (status != AFTERIMAGE_OK) {
		print_error(lib.error());
	}
	return status == AFTERIMAGE_OK;
}

bool fill_scratch(Table *table, const Variant *values) {
	Problem problem = {0};
	const bool ok = value_from_variant(table->record, table->scratch, values, &problem);
	if (!ok) {
		print_error(problem.text);
	}
	return ok;
}

const void *record_at(const Table *table, const void *records, size_t index) {
	return offset_by(records, index * table->record->size);
}

void write_staged(Table *table, uint64_t handle, __typeof__(afterimage_server_write) *write) {
	if (table->staged > 0) {
		checked(
		    write(handle, table->type, table->staged_ids, table->staged_records, table->record->size, table->staged));
		table->staged = 0;
	}
}

void give_messages(Call *c, uint64_t handle, __typeof__(afterimage_server_messages) *read) {
	const Table *table = c->table;
	afterimage_messages messages = {0};
	checked(read(handle, table->type, table->record->size, &messages));
	for (size_t i = 0; i < messages.count; i++) {
		const afterimage_envelope *about = &messages.about[i];
		Variant message = variant_empty(TYPE(DICTIONARY));
		put(&message, "peer", variant_int((int64_t)about->peer));
		put(&message, "request", variant_int((int64_t)about->request));
		put(&message, "error", about->error ? variant_text(about->error) : (Variant){0});
		put(&message, "values", value_to_variant(table->record, record_at(table, messages.records, i)));
		append(&c->result, message);
	}
}

Variant misprediction_to_variant(const afterimage_misprediction *misprediction) {
	Variant about = variant_empty(TYPE(DICTIONARY));
	put(&about, "field", variant_text(misprediction->field));
	put(&about, "predicted", variant_text(misprediction->predicted));
	put(&about, "actual", variant_text(misprediction->actual));
	put(&about, "tick", variant_int(misprediction->tick));
	put(&about, "guessed", variant_bool(misprediction->guessed));
	return about;
}

void native_close(Native *self) {
	if (self->server) {
		checked(lib.server_close(self->server, self->close_reason));
	}
	if (self->client) {
		checked(lib.client_close(self->client));
	}
	for (size_t i = 0; i < self->layout.type_count; i++) {
		table_free(&self->tables[i]);
	}
	if (self->schema) {
		checked(lib.schema_free(self->schema));
	}
	free(self->tables);
	free(self->close_reason);
	drop(&self->step);
	*self = (Native){.error = self->error, .freed = self->freed};
}

static void open_schema(Call *c) {
	Native *self = c->self;
	const char *problem = self->schema ? "it is open already" : library_load();
	if (problem) {
		keep_error(self, problem);
		return;
	}
	if (!succeeded(self, (c->args[1].b ? lib.schema_import : lib.schema_new)(c->args[0].s, &self->schema))) {
		return;
	}
	lib.schema_layout(self->schema, &self->layout);
	self->tables = allocate(self->layout.type_count, sizeof(Table));
	for (afterimage_type type = 0; type < self->layout.type_count; type++) {
		table_init(&self->tables[type], type, &self->layout.types[type].record);
	}
	c->result = variant_bool(true);
}

static void close_later(Call *c) {
	if (!c->self->closing) {
		c->self->closing = true;
		c->self->close_reason = utf8_of(c->variants[0], NULL);
	}
}

static void get_error(Call *c) {
	gd.variant_stringify(&c->self->error, inside(&c->result));
}

static void get_tick_rate(Call *c) {
	c->result = variant_int(c->self->layout.tick_rate);
}

static void get_types(Call *c) {
	for (size_t i = 0; i < c->self->layout.type_count; i++) {
		const Table *table = &c->self->tables[i];
		Variant type = variant_empty(TYPE(DICTIONARY)), roles = variant_empty(TYPE(DICTIONARY));
		for (size_t j = 0; j < table->record->count; j++) {
			put(&roles, table->record->members[j].name, variant_int(table->record->members[j].role));
		}
		put(&type, "name", variant_text(table->record->name));
		put(&type, "use", variant_int(c->self->layout.types[i].use));
		put(&type, "roles", roles);
		put(&type, "zeros", value_to_variant(table->record, table->scratch));
		append(&c->result, type);
	}
}

static void set_column(Call *c) {
	if (c->args[1].id < c->table->record->count) {
		column_configure(&c->table->columns[c->args[1].id], c->variants[2], c->args[3].s, c->args[4].b);
	}
}

static void get_values(Call *c) {
	drop(&c->result);
	c->result = value_to_variant(c->table->record, c->row->value);
}

static void unbind(Call *c) {
	memset(c->row->targets, 0, c->table->record->count * sizeof *c->row->targets);
}

const Method shared_methods[] = {
    {"open", "sb", 'b', open_schema},
    {"close", "s", 0, close_later},
    {"get_error", "", 's', get_error},
    {"get_tick_rate", "", 'i', get_tick_rate},
    {"get_types", "", 'a', get_types},
    {"set_column", "tinsb", 0, set_column},
    {"get_values", "tr", 'd', get_values},
    {"unbind", "tr", 0, unbind},
    {0},
};
