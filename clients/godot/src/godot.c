#include "godot.h"

#include <stdlib.h>
#include <string.h>

Godot gd;

static GDExtensionVariantFromTypeConstructorFunc constructors[TYPE(VARIANT_MAX)];
static GDExtensionVariantGetInternalPtrFunc getters[TYPE(VARIANT_MAX)];

bool godot_load(GDExtensionInterfaceGetProcAddress get_proc_address) {
	bool complete = true;
#define LOAD(type, name) \
	gd.name = (GDExtensionInterface##type)(void (*)(void))get_proc_address(#name); \
	complete = complete && gd.name;
	GODOT_FUNCTIONS(LOAD)
	for (GDExtensionVariantType type = TYPE(BOOL); complete && type < TYPE(VARIANT_MAX); type++) {
		constructors[type] = gd.get_variant_from_type_constructor(type);
		getters[type] = gd.variant_get_ptr_internal_getter(type);
	}
	return complete;
}

Text name_new(const char *latin1) {
	Text name;
	gd.string_name_new_with_latin1_chars(&name, latin1, false);
	return name;
}

void name_drop(Text *name) {
	gd.variant_get_ptr_destructor(TYPE(STRING_NAME))(name);
}

void drop(Variant *v) {
	gd.variant_destroy(v);
	*v = (Variant){0};
}

GDExtensionVariantType type_of(const Variant *v) {
	return gd.variant_get_type(v);
}

void *inside(const Variant *v) {
	return getters[type_of(v)]((Variant *)v);
}

Variant variant_of(GDExtensionVariantType type, const void *value) {
	Variant v;
	constructors[type](&v, (void *)value);
	return v;
}

Variant variant_empty(GDExtensionVariantType type) {
	Variant v;
	GDExtensionCallError error;
	gd.variant_construct(type, &v, NULL, 0, &error);
	return v;
}

Variant variant_bool(bool value) {
	return variant_of(TYPE(BOOL), &value);
}

Variant variant_int(int64_t value) {
	return variant_of(TYPE(INT), &value);
}

Variant variant_float(double value) {
	return variant_of(TYPE(FLOAT), &value);
}

Variant variant_utf8(const char *text, size_t length) {
	Variant v = variant_empty(TYPE(STRING));
	if (length > 0) {
		gd.string_new_with_utf8_chars_and_len2(inside(&v), text, (GDExtensionInt)length); /* over the empty one */
	}
	return v;
}

Variant variant_text(const char *text) {
	return variant_utf8(text, strlen(text));
}

Variant variant_packed(GDExtensionVariantType type, size_t count) {
	const Variant v = variant_empty(type), size = variant_int((int64_t)count);
	call_method(&v, "resize", (const Variant *[]){&size}, 1);
	return v;
}

char *utf8_of(const Variant *v, size_t *length) {
	Variant string = variant_empty(TYPE(STRING));
	gd.variant_stringify(v, inside(&string));
	const GDExtensionInt size = gd.string_to_utf8_chars(inside(&string), NULL, 0);
	char *text = allocate((size_t)size + 1, 1);
	gd.string_to_utf8_chars(inside(&string), text, size);
	drop(&string);
	if (length) {
		*length = (size_t)size;
	}
	return text;
}

Variant call_method(const Variant *self, const char *method, const Variant *const *args, int count) {
	Variant result;
	GDExtensionCallError error;
	Text name = name_new(method);
	gd.variant_call((Variant *)self, &name, (const GDExtensionConstVariantPtr *)args, count, &result, &error);
	name_drop(&name);
	return result;
}

size_t size_of(const Variant *container) {
	const Variant size = call_method(container, "size", NULL, 0);
	return type_of(&size) == TYPE(INT) ? (size_t)(*(int64_t *)inside(&size)) : 0;
}

Variant element_of(const Variant *array, size_t index) {
	Variant element;
	GDExtensionBool valid, beyond;
	gd.variant_get_indexed(array, (GDExtensionInt)index, &element, &valid, &beyond);
	return element;
}

void append(Variant *array, Variant value) {
	call_method(array, "push_back", (const Variant *[]){&value}, 1);
	drop(&value);
}

void put_at(Variant *dictionary, Variant key, Variant value) {
	GDExtensionBool valid;
	gd.variant_set(dictionary, &key, &value, &valid);
	drop(&key);
	drop(&value);
}

void put(Variant *dictionary, const char *key, Variant value) {
	put_at(dictionary, variant_text(key), value);
}

static void *or_abort(void *memory) {
	if (!memory) {
		abort();
	}
	return memory;
}

void *allocate(size_t count, size_t size) {
	return or_abort(calloc(count ? count : 1, size ? size : 1));
}

void *reallocate(void *memory, size_t size) {
	return or_abort(realloc(memory, size ? size : 1));
}
