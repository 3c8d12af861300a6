.PHONY: library test lint format dist
library:

include common.mk

SOURCES := afterimage.h $(wildcard example/*.c test/*.[ch] $(ROOT)/cmd/libafterimage/*.[ch])
LIBRARY := $(LIBRARY_$(SYSTEM))

library: $(LIBRARY)

SANITIZED = $(CC) $(WARNINGS) -g -fsanitize=address,undefined -fno-sanitize-recover=all -I. -o $@ $(filter %.c,$^) \
	$(LIBRARY) -Wl,-rpath,$(dir $(LIBRARY)) -pthread -lm

build/example: example/main.c $(LIBRARY)
	$(SANITIZED)
build/test: $(wildcard test/*.[ch]) $(LIBRARY)
	$(SANITIZED)

test: build/example build/test
	@for call in $$(sed -n 's/^afterimage_status \(afterimage_[a-z_]*\)(.*/\1/p' afterimage.h); do \
		grep -qw $$call test/*.c || { echo "no test calls $$call" >&2; exit 1; }; done
	build/example
	build/test

lint:
	$(call lint_c,$(SOURCES))

format:
	$(CLANG_FORMAT) -i $(SOURCES)

dist: $(LIBRARY_linux) $(LIBRARY_windows)
	$(call need,zip,zip)
	mkdir -p $(DIST) && rm -f $(DIST)/afterimage-c.zip
	zip -qj $(DIST)/afterimage-c.zip afterimage.h example/main.c $(ROOT)/LICENSE $^
