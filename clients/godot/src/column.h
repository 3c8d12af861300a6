/* A column ties one field of a type to a property, and moves values between the two. */
#ifndef COLUMN_H
#define COLUMN_H

#include "value.h"

typedef struct Accessor Accessor;

typedef struct {
	const afterimage_field *field;
	Variant property; /* a NodePath, or nil if the field has no property */
	/* For the parts of a transform: the class's own getter and setter, which spare a look-up by name. */
	const Accessor *accessor;
	/* A column that is not polled is read only on request, and no client can change it. */
	bool polled;
	bool warned;
} Column;

/* accessor is as in "Node3D:position", and every target must then be of that class. One that is unknown, or does not
 * fit the field, is not used. */
void column_configure(Column *column, const Variant *property, const char *accessor, bool polled);
/* Writes over zeros. It fails, and says so once, if the property holds what the field cannot. */
bool column_get(Column *column, GDExtensionObjectPtr target, void *value);
void column_set(const Column *column, GDExtensionObjectPtr target, const void *value);

#endif
