/* AfterimageNative, the one class of the extension: a schema, a server or a client, and a table for each type.
 * It is the addon's own; games use the nodes. native.c has what both ends share. */
#ifndef NATIVE_H
#define NATIVE_H

#include "library.h"
#include "table.h"

typedef struct {
	afterimage_schema schema;
	afterimage_layout layout;
	afterimage_server server;
	afterimage_client client;
	Table *tables; /* one for each type, whatever its use */
	afterimage_frame frame;
	Variant step; /* a Callable */
	Variant error;

	/* A game's setter or step may close or free the instance in the middle of a call. That waits for the call's end. */
	int depth;
	bool closing, freed;
	char *close_reason;
} Native;

enum { MOST_ARGUMENTS = 6 };

/* A Call has a method's arguments, checked and unpacked by the letters of its signature:
 *
 *   b bool       i int         f float      s String     v Vector3
 *   a Array      d Dictionary  c Callable   n NodePath   p PackedStringArray   m PackedFloat32Array
 *   t a type, which gives table             r an entity of that type, which gives row */
typedef struct {
	Native *self;
	const Variant *const *variants;
	union {
		bool b;
		int64_t i;
		uint64_t id;
		double f;
		char *s;
		afterimage_vec3 v;
	} args[MOST_ARGUMENTS];
	Table *table;
	Row *row;
	Variant result;
} Call;

typedef struct {
	const char *name, *arguments;
	char result; /* a letter, or 0 */
	void (*run)(Call *c);
} Method;

/* Each list ends with an empty Method. */
extern const Method shared_methods[], server_methods[], client_methods[];

void native_close(Native *self);

/* These return whether a call to the library went well. The first keeps the error for get_error; the second prints it.
 */
bool succeeded(Native *self, afterimage_status status);
bool checked(afterimage_status status);

/* Fills the table's scratch record from a Dictionary, or prints why not. Either way, the caller releases it. */
bool fill_scratch(Table *table, const Variant *values);
const void *record_at(const Table *table, const void *records, size_t index);
/* Writes what is staged, with afterimage_server_write or afterimage_client_write. */
void write_staged(Table *table, uint64_t handle, __typeof__(afterimage_server_write) *write);
/* Appends a type's messages to the call's result, from afterimage_server_messages or afterimage_client_messages. */
void give_messages(Call *c, uint64_t handle, __typeof__(afterimage_server_messages) *read);

Variant misprediction_to_variant(const afterimage_misprediction *misprediction);

/* These copy a member of a struct of figures into a call's result. */
#define PUT_INT(stats, member) put(&c->result, #member, variant_int((stats).member))
#define PUT_FLOAT(stats, member) put(&c->result, #member, variant_float((stats).member))
#define PUT_BOOL(stats, member) put(&c->result, #member, variant_bool((stats).member))

#endif
