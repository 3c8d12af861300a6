/* The part of Godot's extension interface that is used here, and Variants made bearable. */
#ifndef GODOT_H
#define GODOT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "gdextension_interface.h"

#define GODOT_FUNCTIONS(X) \
	X(ClassdbConstructObject2, classdb_construct_object2) \
	X(ClassdbGetMethodBind, classdb_get_method_bind) \
	X(ClassdbRegisterExtensionClass5, classdb_register_extension_class5) \
	X(ClassdbRegisterExtensionClassMethod, classdb_register_extension_class_method) \
	X(ClassdbUnregisterExtensionClass, classdb_unregister_extension_class) \
	X(GetVariantFromTypeConstructor, get_variant_from_type_constructor) \
	X(GetVariantGetInternalPtrFunc, variant_get_ptr_internal_getter) \
	X(ObjectGetInstanceFromId, object_get_instance_from_id) \
	X(ObjectMethodBindPtrcall, object_method_bind_ptrcall) \
	X(ObjectSetInstance, object_set_instance) \
	X(PackedByteArrayOperatorIndex, packed_byte_array_operator_index) \
	X(PackedByteArrayOperatorIndexConst, packed_byte_array_operator_index_const) \
	X(PackedFloat32ArrayOperatorIndex, packed_float32_array_operator_index) \
	X(PrintError, print_error) \
	X(PrintWarning, print_warning) \
	X(StringNameNewWithLatin1Chars, string_name_new_with_latin1_chars) \
	X(StringNewWithUtf8CharsAndLen2, string_new_with_utf8_chars_and_len2) \
	X(StringToUtf8Chars, string_to_utf8_chars) \
	X(VariantCall, variant_call) \
	X(VariantConstruct, variant_construct) \
	X(VariantDestroy, variant_destroy) \
	X(VariantGet, variant_get) \
	X(VariantGetIndexed, variant_get_indexed) \
	X(VariantGetObjectInstanceId, variant_get_object_instance_id) \
	X(VariantGetPtrDestructor, variant_get_ptr_destructor) \
	X(VariantGetType, variant_get_type) \
	X(VariantNewCopy, variant_new_copy) \
	X(VariantSet, variant_set) \
	X(VariantStringify, variant_stringify)

#define GODOT_POINTER(type, name) GDExtensionInterface##type name;
typedef struct {
	GODOT_FUNCTIONS(GODOT_POINTER)
} Godot;

extern Godot gd;

/* It fails if Godot lacks a function. */
bool godot_load(GDExtensionInterfaceGetProcAddress get_proc_address);

#define TYPE(name) GDEXTENSION_VARIANT_TYPE_##name

/* Zeros are a Variant of nil. Whoever is given one by value must drop it, or give it away. */
typedef struct {
	uint64_t opaque[3];
} Variant;

/* A String or a StringName. */
typedef struct {
	void *opaque;
} Text;

Text name_new(const char *latin1);
void name_drop(Text *name);

void drop(Variant *v);
GDExtensionVariantType type_of(const Variant *v);
/* Returns the value within a Variant, as its type lays it out. */
void *inside(const Variant *v);

Variant variant_of(GDExtensionVariantType type, const void *value);
Variant variant_empty(GDExtensionVariantType type);
Variant variant_bool(bool value);
Variant variant_int(int64_t value);
Variant variant_float(double value);
Variant variant_utf8(const char *text, size_t length);
Variant variant_text(const char *text);
/* Returns a packed array of zeros. */
Variant variant_packed(GDExtensionVariantType type, size_t count);
/* Returns any Variant as text, for the caller to free. length may be NULL. */
char *utf8_of(const Variant *v, size_t *length);

Variant call_method(const Variant *self, const char *method, const Variant *const *args, int count);
size_t size_of(const Variant *container);
Variant element_of(const Variant *array, size_t index);

/* These drop the key and the value. */
void append(Variant *array, Variant value);
void put_at(Variant *dictionary, Variant key, Variant value);
void put(Variant *dictionary, const char *key, Variant value);

/* These end the process if there is no memory, as Godot does. allocate gives zeros. */
void *allocate(size_t count, size_t size);
void *reallocate(void *memory, size_t size);

#endif
