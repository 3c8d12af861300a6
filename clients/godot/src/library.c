#define _GNU_SOURCE
#include "library.h"

#include <stdio.h>
#include <string.h>

#include "godot.h"

Library lib;
static bool loaded;
static char problem[4096];

#ifdef _WIN32
#include <wchar.h>
#include <windows.h>

static void *open_beside(void) {
	static const wchar_t name[] = L"afterimage.dll";
	static wchar_t path[32768 + sizeof name];
	HMODULE self = NULL, module = NULL;
	const DWORD flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT;
	if (GetModuleHandleExW(flags, name, &self) && GetModuleFileNameW(self, path, 32768)) {
		wchar_t *file = path + wcslen(path);
		while (file > path && file[-1] != L'\\' && file[-1] != L'/') {
			file--;
		}
		wcscpy(file, name);
		module = LoadLibraryW(path);
	}
	if (!module) {
		snprintf(problem, sizeof problem, "cannot load afterimage.dll beside the extension: error %lu", GetLastError());
	}
	return module;
}

static bool find(void *module, const char *name, void *function) {
	const FARPROC found = GetProcAddress(module, name);
	memcpy(function, &found, sizeof found);
	return found != NULL;
}
#else
#include <dlfcn.h>

#ifdef __APPLE__
#define FILE_NAME "libafterimage.dylib"
#else
#define FILE_NAME "libafterimage.so"
#endif

static void *open_beside(void) {
	Dl_info self;
	char path[4096];
	const char *slash = dladdr(&lib, &self) ? strrchr(self.dli_fname, '/') : NULL;
	snprintf(path, sizeof path, "%.*s" FILE_NAME, slash ? (int)(slash + 1 - self.dli_fname) : 0,
	         slash ? self.dli_fname : "");
	void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	if (!module) {
		snprintf(problem, sizeof problem, "cannot load " FILE_NAME " beside the extension: %s", dlerror());
	}
	return module;
}

static bool find(void *module, const char *name, void *function) {
	void *found = dlsym(module, name);
	memcpy(function, &found, sizeof found);
	return found != NULL;
}
#endif

static void warn(void *user, const char *line) {
	(void)user;
	gd.print_warning(line, "Afterimage", "", 0, false);
}

const char *library_load(void) {
	if (loaded) {
		return NULL;
	}
	void *module = open_beside();
	if (!module) {
		return problem;
	}
#define FIND(name) \
	if (!find(module, "afterimage_" #name, &lib.name)) { \
		return "the library beside the extension is of another version: it lacks afterimage_" #name; \
	}
	LIBRARY_FUNCTIONS(FIND)
	loaded = true;
	lib.set_log(warn, NULL);
	return NULL;
}

void library_leave(void) {
	if (loaded) {
		lib.set_log(NULL, NULL);
	}
}
