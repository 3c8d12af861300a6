/* What Go cannot do itself: keep a value for each thread, and call a C function by its pointer. */
#include "bridge.h"

#include <string.h>

static _Thread_local char last_error[2048];

#ifdef _WIN32
__declspec(dllexport)
#endif
    const char *afterimage_error(void) {
	return last_error;
}

void bridge_set_error(const char *text, size_t length) {
	if (length >= sizeof last_error) {
		length = sizeof last_error - 1;
		while (length > 0 && (text[length] & 0xC0) == 0x80) {
			length--; /* to the start of a character */
		}
	}
	memcpy(last_error, text, length);
	last_error[length] = '\0';
}

void bridge_log(afterimage_log log, void *user, const char *line) {
	log(user, line);
}

void bridge_step(afterimage_step_function function, void *user, afterimage_client client, afterimage_step step) {
	function(user, client, &step);
}
