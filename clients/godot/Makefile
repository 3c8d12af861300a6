.PHONY: addon test lint format dist bench demo
addon:

include ../c/common.mk

ADDON := addons/afterimage
SOURCES := $(wildcard src/*.[ch])
HEADER := build/gdextension_interface.h
# Godot is fetched when a recipe first needs it.
EDITOR = "$$($(ROOT)/tools/godot)"
HEADLESS = $(EDITOR) --headless --no-header --path .

EXTENSION_linux := $(ADDON)/bin/linux/libafterimage_godot.so
EXTENSION_windows := $(ADDON)/bin/windows/afterimage_godot.dll
EXTENSION_macos := $(ADDON)/bin/macos/libafterimage_godot.dylib
COMPILE = $(WARNINGS) -O2 -flto -shared -fPIC -fvisibility=hidden -isystem build -I../c -o $@ $(filter %.c,$^) -lm
binaries = $(EXTENSION_$1) $(ADDON)/bin/$1/$(notdir $(LIBRARY_$1))

# Godot writes its own header, and skips a folder that has a .gdignore.
$(HEADER):
	mkdir -p build && touch build/.gdignore
	editor=$(EDITOR) && cd "$$(mktemp -d)" && "$$editor" --headless --no-header --dump-gdextension-interface && \
		mv $(@F) "$(CURDIR)/$@" && rmdir "$$PWD"

$(EXTENSION_linux) $(EXTENSION_macos): $(SOURCES) $(HEADER) ../c/afterimage.h
	mkdir -p $(@D)
	$(CC) $(COMPILE) -ldl
$(EXTENSION_windows): $(SOURCES) $(HEADER) ../c/afterimage.h
	$(call need,$(MINGW),gcc-mingw-w64-x86-64-win32)
	mkdir -p $(@D)
	$(MINGW) $(COMPILE) -s -static-libgcc

$(ADDON)/bin/%: $(C_DIR)/build/%
	mkdir -p $(@D) && rm -f $@ && cp $< $@

# Godot 4.6 aborts at the end of an import in which it has found a new extension, so it is told of this one first.
addon: $(call binaries,$(SYSTEM))
	mkdir -p .godot && echo res://$(ADDON)/afterimage.gdextension >.godot/extension_list.cfg
	$(HEADLESS) --import --quiet

build/peer: always
	go build -o $@ ./test/peer

# ONLY picks the tests whose names contain it.
test: addon build/peer build/afterimage-godot.zip
	$(call need,openssl,openssl)
	$(call need,unzip,unzip)
	$(HEADLESS) --script test/run.gd -- $(ONLY)
	$(if $(ONLY),,GODOT_EDITOR_CUSTOM_FEATURES=jolt $(HEADLESS) --script test/run.gd -- 3d)
	$(if $(ONLY),,GODOT_EDITOR_CUSTOM_FEATURES=dotnet $(HEADLESS) --script test/dotnet.gd)
	$(if $(ONLY),,test/install.sh build/afterimage-godot.zip)

lint: addon
	$(call lint_c,$(SOURCES))
	$(call need,shellcheck,shellcheck)
	shellcheck $(ROOT)/tools/godot test/*.sh
	$(HEADLESS) --script test/lint.gd

format:
	$(CLANG_FORMAT) -i $(SOURCES)

demo: addon
	$(EDITOR) --path . -- $(ARGS)

build/release/client: addon
	rm -rf build/bench && mkdir -p build/bench && cp -R addons bench build/bench && rm build/bench/bench/run.gd
	sed 's|demo/main.tscn|bench/client.tscn|' project.godot >build/bench/project.godot
	test/export.sh $(abspath build/bench $@)

bench: build/peer build/release/client
	$(HEADLESS) --script bench/run.gd -- $(ONLY)

# $(call pack,SYSTEMS)
define pack
$(call need,zip,zip)
rm -rf $@ build/zip && mkdir -p $(@D) build/zip/addons && cp -R $(ADDON) build/zip/addons
cp $(ROOT)/LICENSE build/zip/$(ADDON)
cd build/zip/$(ADDON)/bin && rm -rf $(filter-out $1,linux windows macos)
cd build/zip && zip -qr $(abspath $@) addons
endef

build/afterimage-godot.zip: addon
	$(call pack,$(SYSTEM))

$(DIST)/afterimage-godot.zip: $(call binaries,linux) $(call binaries,windows)
	$(call pack,linux windows)

dist: $(DIST)/afterimage-godot.zip
	@echo "For macOS, run this on a Mac with Go, Xcode's tools and Godot:"
	@echo "  GODOT=/Applications/Godot.app/Contents/MacOS/Godot make -C clients/godot addon"
	@echo "and copy clients/godot/$(ADDON)/bin/macos into the addon's bin folder."
