/* A field's value in a record, and as a Variant. A struct or a map is a Dictionary, and an array or a list an Array.
 *
 * A value that is written here owns what its spans point to, until it is released. Zeros are a valid value. */
#ifndef VALUE_H
#define VALUE_H

#include "afterimage.h"
#include "godot.h"

typedef struct {
	char text[256];
} Problem;

Variant value_to_variant(const afterimage_field *field, const void *value);
/* Writes over zeros. After a failure the value must still be released. */
bool value_from_variant(const afterimage_field *field, void *value, const Variant *from, Problem *problem);

bool value_equal(const afterimage_field *field, const void *a, const void *b);
/* Releases what was there. */
void value_assign(const afterimage_field *field, void *to, const void *from);
/* Leaves zeros. */
void value_release(const afterimage_field *field, void *value);

/* These take one component of a float, a vector or a rotation, of either precision. */
double value_component(const afterimage_field *field, const void *value, size_t index);
void value_set_component(const afterimage_field *field, void *value, size_t index, double component);

/* It is true of the kinds that hold no span, and are no container. */
static inline bool is_plain(const afterimage_field *field) {
	return field->kind <= AFTERIMAGE_ENTITY;
}

static inline void *offset_by(const void *base, size_t bytes) {
	return (char *)base + bytes;
}

#endif
