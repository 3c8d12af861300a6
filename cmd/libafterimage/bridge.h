/* What the Go files share. Including the public header has the compiler hold each export to its declaration. */
#include <stdlib.h>

#include "afterimage.h"

/* cgo has no const, so the parameters that need it get names. */
typedef const char *const_text;
typedef const char *const *const_texts;
typedef const void *const_records;
typedef const afterimage_entity *const_ids;
typedef const afterimage_vec3 *const_points;
typedef const afterimage_recipients *const_recipients;

/* It takes over the text, which is from malloc. */
void bridge_set_error(char *text);
void bridge_log(afterimage_log log, void *user, const char *line);
void bridge_step(afterimage_step_function function, void *user, afterimage_client client, afterimage_step step);
