# tools/test installs what these targets need. The linters are pinned in tools/.

# Nothing here uses a debugger, and the linter runs go vet. Each would add to the time of every package.
export GOFLAGS := $(shell go env GOFLAGS) -gcflags=all=-dwarf=false -vet=off

# Without inlining the linter builds sooner, and runs as fast. The standard library's build is shared.
GOLANGCI := GOGC=300 go run -modfile="$(CURDIR)/tools/go.mod" -gcflags='all=-l -dwarf=false' -gcflags=std=-dwarf=false \
	github.com/golangci/golangci-lint/v2/cmd/golangci-lint
BIOME := tools/node_modules/.bin/biome

.PHONY: test compiled checks lint format

test:
	tools/test

# These run on one goroutine, or only start other programs, so the race detector would only slow them.
UNRACED := api docs bitpack fixed geom scene examples/.* client/(input|interpolate) cluster/region \
	files/(recording|trace) protocol/(clock|codec|entropy|message|patch|uplink|wire) schema(/bind|/pose)? \
	tools/(bvh|conformance|crowd|fuzz|plain20|soak|soak/feel) transport/(netcode|netsim)

# Checks that run side by side would each compile the packages that they share.
compiled:
	go list -export ./... >/dev/null

# The race detector changes what allocates, so tests that count allocations also need the plain run.
# The cluster's tests start many processes, whose leases other packages' tests would starve. Godot's play in real time.
checks: lint generated portable browser typescript csharp
	GORACE=atexit_sleep_ms=0 go test -race -short $$(go list ./... | grep -Ev $(UNRACED:%=-e '/%$$'))
	go test $$(go list ./... | grep -v '/cluster$$')
	go test ./cluster
	go test -C bench/report ./...
	$(MAKE) godot

# The vector kernel is committed as assembly, so that games need no generator.
KERNEL := internal/protocol/codec
.PHONY: generated
generated:
	go run -C $(KERNEL)/asm . /dev/stdout | cmp - $(KERNEL)/kernel_amd64.s

# Lockstep needs the same checksums everywhere. GOAMD64=v3 fuses multiplications, and not every processor runs it.
# For that, only the files that need no network are built.
# WebAssembly also stands for the other processors with no assembly, such as arm64, which build the same files.
GOLDEN := -run Golden ./fixed ./examples/duel
.PHONY: portable
portable:
	GOAMD64=v1 go test $(GOLDEN)
	if GOAMD64=v3 go test -count=1 -run '^$$' fixed/fixed_test.go 2>&1 | grep 'v3 microarchitecture'; then echo 'skipping v3'; \
	else export GOAMD64=v3; go test -run Golden fixed/fixed_test.go && \
		go test examples/duel/game.go examples/duel/golden_test.go; fi
	GOOS=js GOARCH=wasm go test -exec "$$(go env GOROOT)/lib/wasm/go_js_wasm_exec" $(GOLDEN)
	GOOS=js GOARCH=wasm go vet ./internal/protocol/... ./internal/server/...

# The pages of the demo and the inspector are committed as bundles, so that Go alone builds everything.
.PHONY: pages browser
pages: web/node_modules
	node web/build.mjs

browser: web/node_modules
	web/node_modules/.bin/tsc -p web
	node web/build.mjs --check
	node --test --test-timeout=300000 web/test/browser.test.mjs
	node --test --test-timeout=300000 web/test/pages.test.mjs
	node --test --test-timeout=300000 web/test/firefox.test.mjs

web/node_modules: web/package.json web/package-lock.json
	npm ci --prefix web --no-audit --no-fund
	touch $@

lint: $(BIOME)
	for module in . bench/report $(KERNEL)/asm; do (cd $$module && $(GOLANGCI) run --allow-parallel-runners ./...) || exit; done
	$(BIOME) ci --error-on-warnings .
	shellcheck tools/test tools/dotnet clients/csharp/test/package .ci/run

format: $(BIOME)
	$(GOLANGCI) fmt ./...
	$(BIOME) check --write .

$(BIOME): tools/package.json tools/package-lock.json
	npm ci --prefix tools --no-audit --no-fund
	touch $@

# The TypeScript client. Biome lints it with the rest; its tests build a Go server to play against.
CLIENT := clients/typescript
.PHONY: typescript
typescript: $(CLIENT)/node_modules
	npm run --prefix $(CLIENT) check
	npm test --prefix $(CLIENT)

$(CLIENT)/node_modules: $(CLIENT)/package.json $(CLIENT)/package-lock.json
	npm ci --prefix $(CLIENT) --no-audit --no-fund
	touch $@

# The C# client, on .NET and on Mono. It gets both if they are missing.
.PHONY: csharp
csharp:
	$(MAKE) -C clients/csharp lint test

# The C interface, and the addon on it, in a headless Godot. It gets Godot if that is missing.
.PHONY: godot
godot:
	$(MAKE) -C clients/c test lint
	$(MAKE) -C clients/godot test lint

# Rewrites the figures in docs/benchmarks.md. TRACES is a folder of recordings; SECTIONS picks some, as in "crowd cpu".
.PHONY: bench
bench: bench/colyseus/node_modules
	go build -o afterimage ./cmd/afterimage
	go run -C bench/report . -root "$(CURDIR)" -traces "$(abspath $(TRACES))" $(SECTIONS)

bench/colyseus/node_modules: bench/colyseus/package.json bench/colyseus/package-lock.json
	npm ci --prefix bench/colyseus --no-audit --no-fund
	touch $@

# The command for each system, with no cgo, and the clients' packages.
SYSTEMS := linux-amd64 linux-arm64 darwin-amd64 darwin-arm64 windows-amd64 windows-arm64
.PHONY: dist $(SYSTEMS:%=dist/afterimage-%)
dist: $(SYSTEMS:%=dist/afterimage-%) $(CLIENT)/node_modules
	cd $(CLIENT) && npm pack --pack-destination "$(CURDIR)/dist"
	for client in csharp c godot; do $(MAKE) -C clients/$$client dist || exit; done

$(SYSTEMS:%=dist/afterimage-%): dist/afterimage-%:
	CGO_ENABLED=0 GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*)) \
		go build -trimpath -ldflags='-s -w' -o $@$(if $(findstring windows,$*),.exe) ./cmd/afterimage
