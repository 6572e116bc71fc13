GO ?= go
TOOL = $(GO) tool -modfile=scripts/tools/$(1).mod

.PHONY: bench build test race lint proto proto-check cross

build: ## Build ./chomp
	CGO_ENABLED=0 $(GO) build -o chomp ./cmd/chomp

test: ## Run the tests; needs only Go
	$(GO) test ./...
	$(GO) test -short -tags purego ./internal/segment ./internal/sieve

race: ## Run the quicker tests under the race detector; needs a C compiler
	$(GO) test -race -short ./...

lint:
	$(GO) vet ./...
	$(call TOOL,lint) golangci-lint run

proto: ## Regenerate the gRPC code with the pinned tools
	$(call TOOL,buf) buf lint proto
	$(call TOOL,buf) buf generate proto --template proto/buf.gen.yaml

proto-check: proto ## Fail if the committed gRPC code is stale
	@test -z "$$(git status --porcelain proto)" || { git status --short proto; echo "run 'make proto' and commit the result"; exit 1; }

cross: ## Check that Windows and macOS build
	CGO_ENABLED=0 GOOS=windows GOARCH=amd64 $(GO) build ./...
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 $(GO) build ./...

bench: build ## Time whole runs; PEER=path compares with another solver, and BENCH passes flags
	$(GO) run ./scripts/bench -peer '$(PEER)' $(BENCH)
