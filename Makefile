# Needs Go, a C compiler for the race detector, and Node.js with npm. The linters are pinned in tools/.

GOLANGCI := go tool -modfile=tools/go.mod golangci-lint
BIOME := tools/node_modules/.bin/biome

.PHONY: test lint format

# The race detector changes what allocates, so tests that count allocations also need the plain run.
test: lint portable
	go vet ./...
	go test -race ./...
	go test ./...
	go test -C bench/report ./...

# Lockstep needs the same checksums everywhere. GOAMD64=v3 fuses multiplications, and not every processor runs it.
GOLDEN := -run Golden ./fixed ./examples/duel
.PHONY: portable
portable:
	GOAMD64=v1 go test $(GOLDEN)
	if GOAMD64=v3 go test -count=1 -run '^$$' ./fixed 2>&1 | grep 'v3 microarchitecture'; then echo 'skipping v3'; \
	else GOAMD64=v3 go test $(GOLDEN); fi
	GOOS=js GOARCH=wasm go test -exec "$$(go env GOROOT)/lib/wasm/go_js_wasm_exec" $(GOLDEN)

lint: $(BIOME)
	$(GOLANGCI) run --allow-parallel-runners ./...
	$(BIOME) ci --error-on-warnings .

format: $(BIOME)
	$(GOLANGCI) fmt ./...
	$(BIOME) check --write .

$(BIOME): tools/package.json tools/package-lock.json
	npm ci --prefix tools --no-audit --no-fund
	touch $@

# Rewrites the figures in docs/benchmarks.md. TRACES is a folder of recordings; SECTIONS picks some, as in "crowd cpu".
.PHONY: bench
bench: bench/colyseus/node_modules
	go build -o afterimage ./cmd/afterimage
	go run -C bench/report . -root "$(CURDIR)" -traces "$(abspath $(TRACES))" $(SECTIONS)

bench/colyseus/node_modules: bench/colyseus/package.json bench/colyseus/package-lock.json
	npm ci --prefix bench/colyseus --no-audit --no-fund
	touch $@
