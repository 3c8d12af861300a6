#include "value.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Parts are the members or elements of a container. A string and bytes have none. */
typedef struct {
	const afterimage_field *of;
	void *base;
	size_t count;
} Parts;

static bool is_span(const afterimage_field *field) {
	return !is_plain(field) && field->kind != AFTERIMAGE_STRUCT && field->kind != AFTERIMAGE_ARRAY;
}

static size_t span_bytes(const afterimage_field *field, const afterimage_span *span) {
	return span->count * (field->members ? field->members->size : 1);
}

static Parts parts_of(const afterimage_field *field, const void *value) {
	if (!is_span(field)) {
		return (Parts){field, (void *)value, field->members ? field->count : 0};
	}
	const afterimage_span *span = value;
	return (Parts){field, (void *)span->data, field->members ? span->count : 0};
}

static const afterimage_field *part_field(Parts parts, size_t i) {
	return &parts.of->members[parts.of->kind == AFTERIMAGE_STRUCT ? i : 0];
}

static void *part_value(Parts parts, size_t i) {
	const afterimage_field *part = part_field(parts, i);
	return offset_by(parts.base, parts.of->kind == AFTERIMAGE_STRUCT ? part->offset : i * part->size);
}

bool value_equal(const afterimage_field *field, const void *a, const void *b) {
	if (is_plain(field)) {
		return memcmp(a, b, field->size) == 0;
	}
	if (!field->members && is_span(field)) {
		const afterimage_span *x = a, *y = b;
		return x->count == y->count && (x->count == 0 || memcmp(x->data, y->data, x->count) == 0);
	}
	const Parts x = parts_of(field, a), y = parts_of(field, b);
	bool equal = x.count == y.count;
	for (size_t i = 0; equal && i < x.count; i++) {
		equal = value_equal(part_field(x, i), part_value(x, i), part_value(y, i));
	}
	return equal;
}

void value_release(const afterimage_field *field, void *value) {
	const Parts parts = parts_of(field, value);
	for (size_t i = 0; i < parts.count; i++) {
		value_release(part_field(parts, i), part_value(parts, i));
	}
	if (is_span(field)) {
		free(parts.base);
	}
	memset(value, 0, field->size);
}

void value_assign(const afterimage_field *field, void *to, const void *from) {
	if (is_plain(field)) {
		memcpy(to, from, field->size);
		return;
	}
	if (is_span(field)) {
		const afterimage_span *span = from;
		value_release(field, to);
		if (span->count == 0) {
			return;
		}
		void *data = allocate(span_bytes(field, span), 1);
		*(afterimage_span *)to =
		    (afterimage_span){field->members ? data : memcpy(data, span->data, span->count), span->count};
	}
	const Parts copies = parts_of(field, to), parts = parts_of(field, from);
	for (size_t i = 0; i < parts.count; i++) {
		value_assign(part_field(parts, i), part_value(copies, i), part_value(parts, i));
	}
}

static bool is_single(const afterimage_field *field) {
	return field->size == field->count * sizeof(float);
}

double value_component(const afterimage_field *field, const void *value, size_t index) {
	return is_single(field) ? (double)((const float *)value)[index] : ((const double *)value)[index];
}

void value_set_component(const afterimage_field *field, void *value, size_t index, double component) {
	if (is_single(field)) {
		((float *)value)[index] = (float)component;
	} else {
		((double *)value)[index] = component;
	}
}

static GDExtensionVariantType float_type(const afterimage_field *field) {
	static const GDExtensionVariantType by_count[] = {TYPE(FLOAT), TYPE(VECTOR2), TYPE(VECTOR3), TYPE(VECTOR4)};
	return field->kind == AFTERIMAGE_ROTATION ? TYPE(QUATERNION) : by_count[field->count - 1];
}

/* Every system that Godot runs on is little-endian, so a narrow integer is the start of a wide one. */
static int64_t read_int(const afterimage_field *field, const void *value) {
	uint64_t bits = 0;
	const size_t unused = 64 - 8 * field->size;
	memcpy(&bits, value, field->size);
	return field->kind == AFTERIMAGE_INT ? (int64_t)(bits << unused) >> unused : (int64_t)bits;
}

static void write_int(const afterimage_field *field, void *value, int64_t number) {
	if (field->size < sizeof number) {
		const bool is_signed = field->kind == AFTERIMAGE_INT;
		const int64_t most = ((int64_t)1 << (8 * field->size - is_signed)) - 1, least = is_signed ? -most - 1 : 0;
		number = number < least ? least : number > most ? most : number;
	}
	memcpy(value, &number, field->size);
}

static Variant floats_to_variant(const afterimage_field *field, const void *value) {
	float components[4];
	if (field->count == 1) {
		return variant_float(value_component(field, value, 0));
	}
	for (size_t i = 0; i < field->count; i++) {
		components[i] = (float)value_component(field, value, i);
	}
	return variant_of(float_type(field), components);
}

static Variant container_to_variant(const afterimage_field *field, const void *value) {
	const bool keyed = field->kind == AFTERIMAGE_STRUCT || field->kind == AFTERIMAGE_MAP;
	Variant container = variant_empty(keyed ? TYPE(DICTIONARY) : TYPE(ARRAY));
	const Parts parts = parts_of(field, value);
	for (size_t i = 0; i < parts.count; i++) {
		const afterimage_field *part = part_field(parts, i);
		if (field->kind == AFTERIMAGE_MAP) {
			const Parts entry = parts_of(part, part_value(parts, i));
			put_at(&container, value_to_variant(part_field(entry, 0), part_value(entry, 0)),
			       value_to_variant(part_field(entry, 1), part_value(entry, 1)));
		} else if (keyed) {
			put(&container, part->name, value_to_variant(part, part_value(parts, i)));
		} else {
			append(&container, value_to_variant(part, part_value(parts, i)));
		}
	}
	return container;
}

Variant value_to_variant(const afterimage_field *field, const void *value) {
	const afterimage_span *span = value;
	switch (field->kind) {
	case AFTERIMAGE_BOOL:
		return variant_bool(*(const bool *)value);
	case AFTERIMAGE_INT:
	case AFTERIMAGE_UINT:
	case AFTERIMAGE_ENTITY:
		return variant_int(read_int(field, value));
	case AFTERIMAGE_FLOAT:
	case AFTERIMAGE_ROTATION:
		return floats_to_variant(field, value);
	case AFTERIMAGE_STRING:
		return variant_utf8(span->data, span->count);
	case AFTERIMAGE_BYTES: {
		const Variant bytes = variant_packed(TYPE(PACKED_BYTE_ARRAY), span->count);
		if (span->count > 0) {
			memcpy(gd.packed_byte_array_operator_index(inside(&bytes), 0), span->data, span->count);
		}
		return bytes;
	}
	default:
		return container_to_variant(field, value);
	}
}

static bool refuse(const afterimage_field *field, const char *why, Problem *problem) {
	snprintf(problem->text, sizeof problem->text, "%s %s", *field->name ? field->name : "an element", why);
	return false;
}

static bool fits(const afterimage_field *field, size_t count, Problem *problem) {
	char why[96];
	if (count <= field->count) {
		return true;
	}
	snprintf(why, sizeof why, "has a length of %zu, where %zu may travel", count, field->count);
	return refuse(field, why, problem);
}

static bool accepts(const afterimage_field *field, GDExtensionVariantType type) {
	switch (field->kind) {
	case AFTERIMAGE_BOOL:
		return type == TYPE(BOOL);
	case AFTERIMAGE_FLOAT:
	case AFTERIMAGE_ROTATION:
		return type == float_type(field) || (field->count == 1 && type == TYPE(INT));
	case AFTERIMAGE_STRING:
		return type == TYPE(STRING) || type == TYPE(STRING_NAME) || type == TYPE(NODE_PATH);
	case AFTERIMAGE_BYTES:
		return type == TYPE(PACKED_BYTE_ARRAY);
	case AFTERIMAGE_STRUCT:
	case AFTERIMAGE_MAP:
		return type == TYPE(DICTIONARY);
	case AFTERIMAGE_ARRAY:
	case AFTERIMAGE_LIST:
		return type >= TYPE(ARRAY); /* the packed arrays follow it */
	default:
		return type == TYPE(INT);
	}
}

static void floats_from_variant(const afterimage_field *field, void *value, const Variant *from) {
	const void *given = inside(from);
	if (field->count == 1) {
		value_set_component(field, value, 0, type_of(from) == TYPE(INT) ? (double)*(int64_t *)given : *(double *)given);
		return;
	}
	for (size_t i = 0; i < field->count; i++) {
		value_set_component(field, value, i, (double)((const float *)given)[i]);
	}
}

/* It drops the Variant. */
static bool part_from(Parts parts, size_t i, Variant from, Problem *problem) {
	const bool ok = value_from_variant(part_field(parts, i), part_value(parts, i), &from, problem);
	drop(&from);
	return ok;
}

static bool look_up(const Variant *dictionary, const Variant *key, Variant *found) {
	GDExtensionBool valid;
	gd.variant_get(dictionary, key, found, &valid);
	return valid;
}

/* A member that the Dictionary lacks stays zero. */
static bool struct_from_variant(const afterimage_field *field, void *value, const Variant *from, Problem *problem) {
	size_t used = 0;
	for (size_t i = 0; i < field->count; i++) {
		Variant key = variant_text(field->members[i].name), member;
		const bool found = look_up(from, &key, &member);
		drop(&key);
		used += found;
		if (found && !part_from(parts_of(field, value), i, member, problem)) {
			return false;
		}
	}
	return used == size_of(from) || refuse(field, "was given a key that is none of its fields", problem);
}

static bool elements_from_variant(const afterimage_field *field, void *value, const Variant *from, Problem *problem) {
	const size_t count = size_of(from);
	bool ok = fits(field, count, problem);
	if (ok && is_span(field) && count > 0) {
		*(afterimage_span *)value = (afterimage_span){allocate(count, field->members->size), count};
	}
	const Parts parts = parts_of(field, value);
	Variant keys = field->kind == AFTERIMAGE_MAP ? call_method(from, "keys", NULL, 0) : (Variant){0};
	for (size_t i = 0; ok && i < count; i++) {
		if (field->kind == AFTERIMAGE_MAP) {
			const Parts entry = parts_of(field->members, part_value(parts, i));
			Variant key = element_of(&keys, i), element;
			look_up(from, &key, &element);
			ok = part_from(entry, 0, key, problem);
			ok = part_from(entry, 1, element, problem) && ok;
		} else {
			ok = part_from(parts, i, element_of(from, i), problem);
		}
	}
	drop(&keys);
	return ok;
}

bool value_from_variant(const afterimage_field *field, void *value, const Variant *from, Problem *problem) {
	afterimage_span *span = value;
	if (!accepts(field, type_of(from))) {
		return refuse(field, "was given a value of another type than its own", problem);
	}
	switch (field->kind) {
	case AFTERIMAGE_BOOL:
		*(bool *)value = *(bool *)inside(from);
		return true;
	case AFTERIMAGE_INT:
	case AFTERIMAGE_UINT:
	case AFTERIMAGE_ENTITY:
		write_int(field, value, *(int64_t *)inside(from));
		return true;
	case AFTERIMAGE_FLOAT:
	case AFTERIMAGE_ROTATION:
		floats_from_variant(field, value, from);
		return true;
	case AFTERIMAGE_STRING:
		span->data = utf8_of(from, &span->count);
		return fits(field, span->count, problem);
	case AFTERIMAGE_BYTES: {
		const size_t count = size_of(from);
		const void *data = count ? gd.packed_byte_array_operator_index_const(inside(from), 0) : NULL;
		value_assign(field, value, &(afterimage_span){data, count});
		return fits(field, count, problem);
	}
	case AFTERIMAGE_STRUCT:
		return struct_from_variant(field, value, from, problem);
	default:
		return elements_from_variant(field, value, from, problem);
	}
}
