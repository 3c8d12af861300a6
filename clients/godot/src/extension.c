/* The entry point. It registers AfterimageNative, and checks the arguments of each call to it. */
#include <stdlib.h>
#include <string.h>

#include "native.h"

static GDExtensionClassLibraryPtr extension;
static Text class_name, parent_name;

static GDExtensionVariantType type_of_letter(char letter) {
	static const char letters[] = "bitrfsvadcnpm";
	static const GDExtensionVariantType types[] = {
	    TYPE(BOOL),
	    TYPE(INT),
	    TYPE(INT),
	    TYPE(INT),
	    TYPE(FLOAT),
	    TYPE(STRING),
	    TYPE(VECTOR3),
	    TYPE(ARRAY),
	    TYPE(DICTIONARY),
	    TYPE(CALLABLE),
	    TYPE(NODE_PATH),
	    TYPE(PACKED_STRING_ARRAY),
	    TYPE(PACKED_FLOAT32_ARRAY),
	    TYPE(NIL),
	};
	return types[strchr(letters, letter) - letters];
}

static bool has_right_arguments(const Method *method, const Call *c, GDExtensionInt count,
                                GDExtensionCallError *error) {
	const int32_t expected = (int32_t)strlen(method->arguments);
	if (count != expected) {
		error->error =
		    count < expected ? GDEXTENSION_CALL_ERROR_TOO_FEW_ARGUMENTS : GDEXTENSION_CALL_ERROR_TOO_MANY_ARGUMENTS;
		error->expected = expected;
		return false;
	}
	for (int32_t i = 0; i < expected; i++) {
		const GDExtensionVariantType type = type_of_letter(method->arguments[i]);
		if (type_of(c->variants[i]) != type) {
			*error = (GDExtensionCallError){GDEXTENSION_CALL_ERROR_INVALID_ARGUMENT, i, (int32_t)type};
			return false;
		}
	}
	return true;
}

/* It returns false if a type or a row is not there, as after the instance has closed. */
static bool unpack(Call *c, char letter, size_t i) {
	const void *value = inside(c->variants[i]);
	switch (type_of_letter(letter)) {
	case TYPE(BOOL):
		c->args[i].b = *(const bool *)value;
		break;
	case TYPE(INT):
	case TYPE(FLOAT):
		memcpy(&c->args[i], value, sizeof(int64_t));
		break;
	case TYPE(VECTOR3):
		c->args[i].v = *(const afterimage_vec3 *)value;
		break;
	case TYPE(STRING):
		c->args[i].s = utf8_of(c->variants[i], NULL);
		break;
	default:
		break;
	}
	if (letter == 't') {
		c->table = c->args[i].id < c->self->layout.type_count ? &c->self->tables[c->args[i].id] : NULL;
	} else if (letter == 'r') {
		c->row = table_find(c->table, c->args[i].id);
	}
	return letter == 't' ? c->table != NULL : letter != 'r' || c->row != NULL;
}

static void finish_closing(Native *self) {
	if (self->depth > 0 || !self->closing) {
		return;
	}
	native_close(self);
	if (self->freed) {
		drop(&self->error);
		free(self);
	}
}

static void dispatch(void *data, GDExtensionClassInstancePtr instance, const GDExtensionConstVariantPtr *args,
                     GDExtensionInt count, GDExtensionVariantPtr result, GDExtensionCallError *error) {
	const Method *method = data;
	Call c = {.self = instance, .variants = (const Variant *const *)args};
	if (!has_right_arguments(method, &c, count, error)) {
		return;
	}
	bool ready = c.self->schema || strcmp(method->name, "open") == 0 || strcmp(method->name, "get_error") == 0;
	for (size_t i = 0; ready && method->arguments[i]; i++) {
		ready = unpack(&c, method->arguments[i], i);
	}
	c.result = variant_empty(type_of_letter(method->result));
	if (ready) {
		c.self->depth++;
		method->run(&c);
		c.self->depth--;
	}
	for (size_t i = 0; method->arguments[i]; i++) {
		if (method->arguments[i] == 's') {
			free(c.args[i].s);
		}
	}
	*(Variant *)result = c.result;
	finish_closing(c.self);
}

static GDExtensionObjectPtr create(void *data, GDExtensionBool notify) {
	(void)data;
	(void)notify; /* a RefCounted does nothing with that notification */
	const GDExtensionObjectPtr object = gd.classdb_construct_object2(&parent_name);
	gd.object_set_instance(object, &class_name, allocate(1, sizeof(Native)));
	return object;
}

static void destroy(void *data, GDExtensionClassInstancePtr instance) {
	(void)data;
	Native *self = instance;
	self->closing = self->freed = true;
	finish_closing(self);
}

/* It is registered as taking more arguments than it lists, since Godot then always passes them as Variants. */
static void register_method(const Method *method) {
	enum { DEFAULT_USAGE = 6 };
	Text name = name_new(method->name), nameless = name_new(""), no_hint = {0};
	GDExtensionPropertyInfo arguments[MOST_ARGUMENTS];
	GDExtensionPropertyInfo result = {type_of_letter(method->result), &nameless, &nameless, 0, &no_hint, DEFAULT_USAGE};
	GDExtensionClassMethodArgumentMetadata metadata[MOST_ARGUMENTS] = {0};
	const uint32_t count = (uint32_t)strlen(method->arguments);
	for (uint32_t i = 0; i < count; i++) {
		arguments[i] = result;
		arguments[i].type = type_of_letter(method->arguments[i]);
	}
	const GDExtensionClassMethodInfo info = {
	    .name = &name,
	    .method_userdata = (void *)method,
	    .call_func = dispatch,
	    .method_flags = GDEXTENSION_METHOD_FLAG_NORMAL | GDEXTENSION_METHOD_FLAG_VARARG,
	    .has_return_value = method->result != 0,
	    .return_value_info = &result,
	    .argument_count = count,
	    .arguments_info = arguments,
	    .arguments_metadata = metadata,
	};
	gd.classdb_register_extension_class_method(extension, &class_name, &info);
	name_drop(&name);
	name_drop(&nameless);
}

static void initialize(void *data, GDExtensionInitializationLevel level) {
	(void)data;
	if (level != GDEXTENSION_INITIALIZATION_SCENE) {
		return;
	}
	class_name = name_new("AfterimageNative");
	parent_name = name_new("RefCounted");
	const GDExtensionClassCreationInfo5 info = {
	    .is_exposed = true, .create_instance_func = create, .free_instance_func = destroy};
	gd.classdb_register_extension_class5(extension, &class_name, &parent_name, &info);
	const Method *const lists[] = {shared_methods, server_methods, client_methods};
	for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
		for (const Method *method = lists[i]; method->name; method++) {
			register_method(method);
		}
	}
}

static void deinitialize(void *data, GDExtensionInitializationLevel level) {
	(void)data;
	if (level == GDEXTENSION_INITIALIZATION_SCENE) {
		library_leave();
		gd.classdb_unregister_extension_class(extension, &class_name);
		name_drop(&class_name);
		name_drop(&parent_name);
	}
}

#ifdef _WIN32
__declspec(dllexport)
#else
__attribute__((visibility("default")))
#endif
    GDExtensionBool
    afterimage_godot_init(GDExtensionInterfaceGetProcAddress get_proc_address, GDExtensionClassLibraryPtr library,
                          GDExtensionInitialization *initialization) {
	extension = library;
	*initialization = (GDExtensionInitialization){GDEXTENSION_INITIALIZATION_SCENE, NULL, initialize, deinitialize};
	return godot_load(get_proc_address);
}
