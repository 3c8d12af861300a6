/* A table holds the entities of one type, with the objects whose properties their fields are.
 *
 * A property is set only when its field has changed, so a game's setters run no more than they must. A node does not
 * always give back what it was given: a quaternion passes through a matrix. So a row keeps two records, the value that
 * the library has and what the node last read as, and only a change in the second counts as the game's. */
#ifndef TABLE_H
#define TABLE_H

#include "column.h"

typedef struct Row {
	afterimage_entity entity;
	struct Row *next; /* in its bucket, or among the spare ones */
	size_t index;
	bool dormant;
	void *value, *seen;
	const void *node; /* where its first target was. It may have been freed, so it is only ever prefetched */
	GDObjectInstanceID targets[]; /* one for each column, or 0 */
} Row;

typedef struct {
	afterimage_type type;
	const afterimage_field *record;
	Column *columns;
	void *scratch; /* a record of zeros */

	Row **rows, **buckets;
	size_t count, capacity;
	/* Rows are cut from blocks, so that they lie side by side and never move. Each block begins with the one before. */
	void *last_block;
	Row *spare;

	/* The records that wait to be written. They share their rows' spans. */
	afterimage_entity *staged_ids;
	void *staged_records;
	size_t staged;
} Table;

void table_init(Table *table, afterimage_type type, const afterimage_field *record);
void table_free(Table *table);

Row *table_find(const Table *table, afterimage_entity entity);
/* A new row is in no table until it is inserted, by when it must have its entity. */
Row *row_new(Table *table);
void row_free(Table *table, Row *row);
void table_insert(Table *table, Row *row);
void table_remove(Table *table, Row *row);
void table_stage(Table *table, const Row *row);

/* Takes an Array with an object or null for each column. */
void row_set_targets(const Table *table, Row *row, const Variant *targets);

enum {
	ALL_COLUMNS = 0,
	POLLED_ONLY = 1,
	READ_BACK = 2, /* for a row that will be polled */
	UNCHANGED_TOO = 4,
	/* Sets the parts of transforms even if they are unchanged. A physics engine turns a difference in the last bit into
	 * centimetres, so before a step both ends must build the node's matrix from the same numbers. */
	WHOLE_TRANSFORM = 8
};

/* Takes the game's changes into the row's value, and returns whether there were any. */
bool row_poll(Table *table, Row *row, unsigned options);
/* Takes a record into the row's value, and into the properties. */
void row_apply(Table *table, Row *row, const void *record, unsigned options);
/* The same for many, but for the fields that can blend alone. */
void table_move(const Table *table, const afterimage_entities *moved);

#endif
