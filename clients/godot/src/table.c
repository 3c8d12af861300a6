#include "table.h"

#include <stdlib.h>
#include <string.h>

enum { BUCKETS_PER_ROW = 4, ROWS_PER_BLOCK = 512, CACHE_LINE = 64 };
/* How many entities apart the stages of prefetching are, and about how much of a node holds its transform. */
enum { AHEAD = 4, NODE_BYTES = 1024 };

void table_init(Table *table, afterimage_type type, const afterimage_field *record) {
	*table = (Table){.type = type, .record = record};
	table->columns = allocate(record->count, sizeof(Column));
	table->scratch = allocate(1, record->size);
	for (size_t i = 0; i < record->count; i++) {
		table->columns[i].field = &record->members[i];
	}
}

void table_free(Table *table) {
	for (size_t i = 0; i < table->count; i++) {
		row_free(table, table->rows[i]);
	}
	for (size_t i = 0; i < table->record->count; i++) {
		drop(&table->columns[i].property);
	}
	while (table->last_block) {
		void *block = table->last_block;
		table->last_block = *(void **)block;
		free(block);
	}
	free(table->columns);
	free(table->scratch);
	free(table->rows);
	free(table->buckets);
	free(table->staged_ids);
	free(table->staged_records);
}

static size_t head_size(const Table *table) {
	return sizeof(Row) + table->record->count * sizeof(GDObjectInstanceID);
}

static size_t row_size(const Table *table) {
	return (head_size(table) + 2 * table->record->size + sizeof(void *) - 1) / sizeof(void *) * sizeof(void *);
}

static void add_block(Table *table) {
	const size_t count = 1 + (table->count < ROWS_PER_BLOCK ? table->count : ROWS_PER_BLOCK);
	void **block = allocate(1, sizeof(void *) + count * row_size(table));
	*block = table->last_block;
	table->last_block = block;
	for (size_t i = count; i-- > 0;) {
		Row *row = offset_by(block + 1, i * row_size(table));
		row->next = table->spare;
		table->spare = row;
	}
}

Row *row_new(Table *table) {
	if (!table->spare) {
		add_block(table);
	}
	Row *row = table->spare;
	table->spare = row->next;
	memset(row, 0, row_size(table));
	row->value = offset_by(row, head_size(table));
	row->seen = offset_by(row->value, table->record->size);
	return row;
}

void row_free(Table *table, Row *row) {
	value_release(table->record, row->value);
	value_release(table->record, row->seen);
	row->next = table->spare;
	table->spare = row;
}

static Row **bucket_of(const Table *table, afterimage_entity entity) {
	return &table->buckets[(entity * 0x9E3779B97F4A7C15u >> 32) & (BUCKETS_PER_ROW * table->capacity - 1)];
}

static void link_row(const Table *table, Row *row) {
	Row **bucket = bucket_of(table, row->entity);
	row->next = *bucket;
	*bucket = row;
}

Row *table_find(const Table *table, afterimage_entity entity) {
	Row *row = table->count ? *bucket_of(table, entity) : NULL;
	while (row && row->entity != entity) {
		row = row->next;
	}
	return row;
}

static void grow(Table *table) {
	table->capacity = table->capacity ? 2 * table->capacity : 16;
	table->rows = reallocate(table->rows, table->capacity * sizeof(Row *));
	table->staged_ids = reallocate(table->staged_ids, table->capacity * sizeof(afterimage_entity));
	table->staged_records = reallocate(table->staged_records, table->capacity * table->record->size);
	free(table->buckets);
	table->buckets = allocate(BUCKETS_PER_ROW * table->capacity, sizeof(Row *));
	for (size_t i = 0; i < table->count; i++) {
		link_row(table, table->rows[i]);
	}
}

void table_insert(Table *table, Row *row) {
	if (table->count == table->capacity) {
		grow(table);
	}
	row->index = table->count;
	table->rows[table->count++] = row;
	link_row(table, row);
}

void table_remove(Table *table, Row *row) {
	Row **link = bucket_of(table, row->entity), *last = table->rows[--table->count];
	while (*link != row) {
		link = &(*link)->next;
	}
	*link = row->next;
	last->index = row->index;
	table->rows[row->index] = last;
	row_free(table, row);
}

void table_stage(Table *table, const Row *row) {
	const size_t size = table->record->size;
	memcpy(offset_by(table->staged_records, table->staged * size), row->value, size);
	table->staged_ids[table->staged++] = row->entity;
}

void row_set_targets(const Table *table, Row *row, const Variant *targets) {
	const size_t given = size_of(targets);
	row->node = NULL;
	for (size_t i = 0; i < table->record->count; i++) {
		Variant target = i < given ? element_of(targets, i) : (Variant){0};
		const bool usable = type_of(&target) == TYPE(OBJECT) && type_of(&table->columns[i].property) != TYPE(NIL);
		row->targets[i] = usable ? gd.variant_get_object_instance_id(&target) : 0;
		if (usable && !row->node && table->columns[i].accessor) {
			row->node = gd.object_get_instance_from_id(row->targets[i]);
		}
		drop(&target);
	}
}

/* A target is held by its ID, since the game may free it at any time. */
static GDExtensionObjectPtr target_of(const Row *row, size_t column) {
	return row->targets[column] ? gd.object_get_instance_from_id(row->targets[column]) : NULL;
}

/* Reads a property into the row's seen, and returns whether that changed. */
static bool read_column(Table *table, Row *row, size_t i) {
	const afterimage_field *field = table->columns[i].field;
	void *fresh = offset_by(table->scratch, field->offset), *seen = offset_by(row->seen, field->offset);
	const GDExtensionObjectPtr target = target_of(row, i);
	const bool changed = target && column_get(&table->columns[i], target, fresh) && !value_equal(field, fresh, seen);
	if (changed) {
		value_assign(field, seen, fresh);
	}
	value_release(field, fresh);
	return changed;
}

bool row_poll(Table *table, Row *row, unsigned options) {
	bool changed = false;
	for (size_t i = 0; i < table->record->count; i++) {
		const afterimage_field *field = table->columns[i].field;
		if ((table->columns[i].polled || !(options & POLLED_ONLY)) && read_column(table, row, i)) {
			value_assign(field, offset_by(row->value, field->offset), offset_by(row->seen, field->offset));
			changed = true;
		}
	}
	return changed;
}

/* The usual column, a part of a transform, is a few words. Calls to compare and copy them would cost more than they do.
 */
static bool take_words(void *value, void *seen, const void *given, size_t size) {
	uint32_t differences = 0;
	for (size_t at = 0; at < size; at += sizeof differences) {
		uint32_t was, is;
		memcpy(&was, offset_by(value, at), sizeof was);
		memcpy(&is, offset_by(given, at), sizeof is);
		differences |= was ^ is;
		memcpy(offset_by(value, at), &is, sizeof is);
		memcpy(offset_by(seen, at), &is, sizeof is);
	}
	return differences != 0;
}

static void row_move(const Table *table, Row *row, const void *record) {
	for (size_t i = 0; i < table->record->count; i++) {
		const afterimage_field *field = table->columns[i].field;
		void *value = offset_by(row->value, field->offset), *seen = offset_by(row->seen, field->offset);
		const void *given = offset_by(record, field->offset);
		bool moved = false;
		if (field->kind == AFTERIMAGE_FLOAT || field->kind == AFTERIMAGE_ROTATION) {
			moved = take_words(value, seen, given, field->size);
		} else if ((field->kind == AFTERIMAGE_STRUCT || field->kind == AFTERIMAGE_ARRAY) &&
		           !value_equal(field, value, given)) {
			value_assign(field, value, given);
			value_assign(field, seen, given);
			moved = true;
		}
		const GDExtensionObjectPtr target = moved ? target_of(row, i) : NULL;
		if (target) {
			column_set(&table->columns[i], target, value);
		}
	}
}

static void prefetch(const void *start, size_t size) {
	for (size_t at = 0; start && at < size; at += CACHE_LINE) {
		__builtin_prefetch(offset_by(start, at));
	}
}

/* A frame finds little of a crowd in the cache, and waiting for memory takes longer than the work. So what the coming
 * entities need is prefetched in stages, each a pointer deeper than the last. */
void table_move(const Table *table, const afterimage_entities *moved) {
	const size_t size = row_size(table);
	for (size_t i = 0; i < moved->count && table->count > 0; i++) {
		if (i + 3 * AHEAD < moved->count) {
			prefetch(bucket_of(table, moved->ids[i + 3 * AHEAD]), 1);
			prefetch(*bucket_of(table, moved->ids[i + 2 * AHEAD]), size);
			const Row *coming = table_find(table, moved->ids[i + AHEAD]);
			prefetch(coming ? coming->node : NULL, NODE_BYTES);
		}
		Row *row = table_find(table, moved->ids[i]);
		if (row) {
			row_move(table, row, offset_by(moved->records, i * table->record->size));
		}
	}
}

void row_apply(Table *table, Row *row, const void *record, unsigned options) {
	for (size_t i = 0; i < table->record->count; i++) {
		const Column *column = &table->columns[i];
		const afterimage_field *field = column->field;
		void *value = offset_by(row->value, field->offset);
		const void *given = offset_by(record, field->offset);
		if (options & POLLED_ONLY && !column->polled && row->targets[i]) {
			continue;
		}
		if (!value_equal(field, value, given)) {
			value_assign(field, value, given);
		} else if (!(options & UNCHANGED_TOO) && !(options & WHOLE_TRANSFORM && column->accessor)) {
			continue;
		}
		value_assign(field, offset_by(row->seen, field->offset), value);
		const GDExtensionObjectPtr target = target_of(row, i);
		if (target) {
			column_set(column, target, value);
		}
		if (options & READ_BACK) {
			read_column(table, row, i);
		}
	}
}
