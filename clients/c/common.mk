# What the C interface and the Godot addon share: the library's builds, and the linters.

C_DIR := $(abspath $(dir $(lastword $(MAKEFILE_LIST))))
ROOT := $(abspath $(C_DIR)/../..)
DIST := $(ROOT)/dist
WARNINGS := -std=c11 -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror
MINGW := x86_64-w64-mingw32-gcc

# $(call need,PROGRAM,PACKAGE) is a recipe's line that names what is missing.
need = @command -v $1 >/dev/null || { echo "$1 is missing; on Debian: apt-get install $2" >&2; exit 1; }

LIBRARY_linux := $(C_DIR)/build/linux/libafterimage.so
LIBRARY_windows := $(C_DIR)/build/windows/afterimage.dll
LIBRARY_macos := $(C_DIR)/build/macos/libafterimage.dylib
SYSTEM := $(if $(filter Darwin,$(shell uname -s)),macos,linux)

# Go knows what has changed, so it is always asked. The header that it writes is not the public one.
GO_SHARED = go build -C $(ROOT) -buildmode=c-shared -trimpath -ldflags='-s -w $1' -o $@ ./cmd/libafterimage && \
	rm -f $(basename $@).h

.PHONY: always
$(LIBRARY_linux): always
	$(call need,$(CC),gcc libc6-dev)
	CGO_ENABLED=1 $(call GO_SHARED,-extldflags=-Wl$(COMMA)-soname$(COMMA)$(@F))
$(LIBRARY_macos): always
	CGO_ENABLED=1 $(call GO_SHARED,-extldflags=-Wl$(COMMA)-install_name$(COMMA)@rpath/$(@F))
$(LIBRARY_windows): always
	$(call need,$(MINGW),gcc-mingw-w64-x86-64-win32)
	CGO_ENABLED=1 GOOS=windows GOARCH=amd64 CC=$(MINGW) $(call GO_SHARED)
COMMA := ,

CLANG_FORMAT := clang-format --style=file:$(C_DIR)/.clang-format

# $(call lint_c,FILES)
define lint_c
$(call need,clang-format,clang-format)
$(call need,cppcheck,cppcheck)
$(CLANG_FORMAT) --dry-run --Werror $1
cppcheck --quiet --error-exitcode=1 --std=c11 --enable=warning,performance,portability -I$(C_DIR) $(filter %.c,$1)
endef
