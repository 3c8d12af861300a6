/* What Go cannot do itself: keep a value for each thread, and call a C function by its pointer. */
#include "bridge.h"

/* Go's runtime puts all of this library's thread-local variables in the static block, which has little room for one
 * that is loaded late. So each thread's error is on the heap, under a key. */
#ifdef _WIN32
#include <windows.h>

#define EXPORT __declspec(dllexport)
#define GET_ERROR() FlsGetValue(key)
#define SET_ERROR(text) FlsSetValue(key, text)
static DWORD key;

__attribute__((constructor)) static void make_key(void) {
	key = FlsAlloc(free);
}
#else
#include <pthread.h>

#define EXPORT
#define GET_ERROR() pthread_getspecific(key)
#define SET_ERROR(text) pthread_setspecific(key, text)
static pthread_key_t key;

__attribute__((constructor)) static void make_key(void) {
	pthread_key_create(&key, free);
}
#endif

EXPORT const char *afterimage_error(void) {
	const char *text = GET_ERROR();
	return text ? text : "";
}

void bridge_set_error(char *text) {
	free(GET_ERROR());
	SET_ERROR(text);
}

void bridge_log(afterimage_log log, void *user, const char *line) {
	log(user, line);
}

void bridge_step(afterimage_step_function function, void *user, afterimage_client client, afterimage_step step) {
	function(user, client, &step);
}
