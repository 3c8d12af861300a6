#include "column.h"

#include <stdio.h>
#include <string.h>

/* Godot finds a method by a hash of its signature. */
typedef struct {
	GDExtensionInt getter, setter;
} Hashes;

static const Hashes real = {1740695150, 373806689}, vector2 = {3341600327, 743155724},
                    vector3 = {3360562783, 3460891852}, quaternion = {1222331677, 1727505552},
                    indexed = {4006125091, 3500910842};

struct Accessor {
	const char *name, *class_name, *getter_name, *setter_name;
	const Hashes *hashes;
	/* The field takes count of the value's components, from the first. */
	size_t first, count;
	GDExtensionMethodBindPtr getter, setter;
};

#define ACCESSOR(class, property, part, hashes, first, count) \
	{ #class ":" #property part, #class, "get_" #property, "set_" #property, &hashes, first, count, NULL, NULL }

static Accessor accessors[] = {
    ACCESSOR(Node3D, position, "", vector3, 0, 3),        ACCESSOR(Node3D, global_position, "", vector3, 0, 3),
    ACCESSOR(Node3D, quaternion, "", quaternion, 0, 4),   ACCESSOR(Node3D, rotation, ":y", vector3, 1, 1),
    ACCESSOR(Node3D, scale, "", vector3, 0, 3),           ACCESSOR(Node2D, position, "", vector2, 0, 2),
    ACCESSOR(Node2D, global_position, "", vector2, 0, 2), ACCESSOR(Node2D, rotation, "", real, 0, 1),
    ACCESSOR(Node2D, scale, "", vector2, 0, 2),
};
static Accessor by_path = ACCESSOR(Object, indexed, "", indexed, 0, 0);

/* A lone float crosses the interface as a double, and the components of a vector as floats. */
typedef union {
	double real;
	float components[4];
} Numbers;

static bool resolve(Accessor *a) {
	if (!a->getter) {
		Text class_name = name_new(a->class_name), getter = name_new(a->getter_name), setter = name_new(a->setter_name);
		a->getter = gd.classdb_get_method_bind(&class_name, &getter, a->hashes->getter);
		a->setter = gd.classdb_get_method_bind(&class_name, &setter, a->hashes->setter);
		name_drop(&class_name);
		name_drop(&getter);
		name_drop(&setter);
	}
	return a->getter && a->setter;
}

void column_configure(Column *column, const Variant *property, const char *accessor, bool polled) {
	const afterimage_field *field = column->field;
	const bool holds_floats = field->kind == AFTERIMAGE_FLOAT || field->kind == AFTERIMAGE_ROTATION;
	drop(&column->property);
	if (resolve(&by_path)) {
		gd.variant_new_copy(&column->property, property);
	}
	column->polled = polled;
	column->accessor = NULL;
	for (size_t i = 0; holds_floats && i < sizeof accessors / sizeof *accessors; i++) {
		Accessor *a = &accessors[i];
		if (strcmp(a->name, accessor) == 0 && a->count == field->count && resolve(a)) {
			column->accessor = a;
		}
	}
}

bool column_get(Column *column, GDExtensionObjectPtr target, void *value) {
	const Accessor *a = column->accessor;
	if (a) {
		Numbers got = {0};
		gd.object_method_bind_ptrcall(a->getter, target, NULL, &got);
		for (size_t i = 0; i < a->count; i++) {
			value_set_component(column->field, value, i, a->hashes == &real ? got.real : got.components[a->first + i]);
		}
		return true;
	}
	Variant got = {0};
	Problem problem = {0};
	gd.object_method_bind_ptrcall(by_path.getter, target, (const void *[]){inside(&column->property)}, &got);
	const bool ok = value_from_variant(column->field, value, &got, &problem);
	drop(&got);
	if (!ok && !column->warned) {
		char text[sizeof problem.text + 64];
		snprintf(text, sizeof text, "Afterimage: %s, so its last good value is sent.", problem.text);
		gd.print_error(text, "Afterimage", "", 0, false);
		column->warned = true;
	}
	return ok;
}

void column_set(const Column *column, GDExtensionObjectPtr target, const void *value) {
	const Accessor *a = column->accessor;
	if (!a) {
		Variant given = value_to_variant(column->field, value);
		gd.object_method_bind_ptrcall(by_path.setter, target, (const void *[]){inside(&column->property), &given},
		                              NULL);
		drop(&given);
		return;
	}
	Numbers given = {0};
	if (a->first > 0) {
		gd.object_method_bind_ptrcall(a->getter, target, NULL, &given);
	}
	for (size_t i = 0; i < a->count; i++) {
		given.components[a->first + i] = (float)value_component(column->field, value, i);
	}
	if (a->hashes == &real) {
		given.real = value_component(column->field, value, 0);
	}
	const float *q = given.components;
	if (a->hashes == &quaternion && q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3] < 0.5f) {
		given.components[3] = 1; /* a field that this client does not receive is zero */
	}
	gd.object_method_bind_ptrcall(a->setter, target, (const void *[]){&given}, NULL);
}
