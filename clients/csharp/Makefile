# The C# client. tools/dotnet gets the .NET SDK and Mono if they are missing. The tests also need Go, for a server.

TOOLS := ../../tools/dotnet
# A build server would outlive make.
BUILD := --configuration Release --verbosity quiet --disable-build-servers -maxcpucount:1
# Mono 6.8 has hung with every thread stopped under its default, hybrid suspension. The limit makes a hang a failure.
MONO := env MONO_THREADS_SUSPEND=preemptive timeout --signal KILL 600 mono
TESTS := build/bin/Afterimage.Tests
DIST ?= ../../dist

# The test server's games, and those that exist only as a schema.
SERVED := Specimen Feel Yard Halves Crowd Relay1 Relay2
DESCRIBED := Older Newer

.PHONY: test lint format dist bench meta compiled games package-test

# Unity's Mono keeps floats in double precision between casts, as -float32 has this one do.
test: compiled package-test
	$(TOOLS) dotnet $(TESTS)/release_net8.0/Afterimage.Tests.dll
	$(TOOLS) $(MONO) $(TESTS)/release_netstandard2.1/Afterimage.Tests.dll
	$(TOOLS) $(MONO) --optimize=-float32 $(TESTS)/release_netstandard2.1/Afterimage.Tests.dll Golden Geom LiveTests

# The analyzers and the nullable checks run in the build, where any warning is an error.
lint: compiled
	$(TOOLS) dotnet format whitespace --folder --exclude build --verify-no-changes

format:
	$(TOOLS) dotnet format whitespace --folder --exclude build

bench: compiled
	$(TOOLS) dotnet $(TESTS)/release_net8.0/Afterimage.Tests.dll --bench

dist:
	$(TOOLS) dotnet pack Afterimage.csproj $(BUILD) --output $(DIST)

compiled: games
	$(TOOLS) dotnet build test $(BUILD)

# A file is replaced only if it differs, so that the build can be incremental.
games:
	mkdir -p build/games
	go build -o build/ ../../cmd/afterimage ../../internal/tools/conformance/server
	for game in $(SERVED); do build/server -schema $$game > build/games/$$game.json || exit; done
	cp $(DESCRIBED:%=test/testdata/%.json) build/games
	for game in $(SERVED) $(DESCRIBED); do \
		build/afterimage gen cs build/games/$$game.json --namespace $$game > build/games/next || exit; \
		cmp -s build/games/next build/games/$$game.cs || mv build/games/next build/games/$$game.cs; \
	done

package-test: compiled
	$(MAKE) dist DIST=build/dist
	$(TOOLS) test/package

# Gives Unity a GUID for each new file and folder of the package.
meta:
	find src -mindepth 1 ! -name '*.meta' ! -name 'Samples~' | while read -r path; do \
		test -e "$$path.meta" && continue; \
		printf 'fileFormatVersion: 2\nguid: %s\n' "$$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')" > "$$path.meta"; \
		test ! -d "$$path" || echo 'folderAsset: yes' >> "$$path.meta"; \
	done
