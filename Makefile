GO ?= go
TOOL = $(GO) tool -modfile=scripts/tools/$(1).mod
# The pinned tools take minutes to compile. Name a binary of the same version to skip that.
GOLANGCI_LINT ?= $(call TOOL,lint) golangci-lint
BUF ?= $(call TOOL,buf) buf
FUZZ_TIME ?= 30s
FUZZ = $(GO) test $(1) -run '^$$' -fuzz '^$(2)$$' -fuzztime $(FUZZ_TIME)
# Whole processes are slow under the race detector. These tests reach each kind of concurrent work.
RACE_PROCESSES ?= ClusterSolves|WithoutCollection|AKilledWorker|ADrainedWorker|NobodyCanDial|ADisputeEnds|Interrupt|ResearchVerbsAgree|ServeOutlasts|AWrongAnswer|StoreOutlives
# These packages start no goroutine.
SEQUENTIAL = /(scheduler|rulecheck|cost|engine|infinite|piles|poset|referee)$$
# These hold whole boards against known answers. Quicker tests reach the same concurrent work.
EXHAUSTIVE = ^Test(Selections|KnownCountsByMoves|CountsByCellsAre|SolidsAre|WaveAgreesWithKnownBoxes)
CLUSTER_TESTS = test-local test-ssh test-slurm test-kubernetes test-namespaces

.PHONY: build help test race test-arm64 test-web test-s3 $(CLUSTER_TESTS) fuzz lint lint-scripts proto proto-check asm asm-check api-check release-check cross dist dist-check gale bench bench-query

build: ## Build ./chomp
	CGO_ENABLED=0 $(GO) build -o chomp ./cmd/chomp

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1:/p' Makefile | awk '{ sub(/:/, " "); target = $$1; $$1 = ""; printf "%-16s%s\n", target, $$0 }'

test: ## Run the tests; needs only Go
	$(GO) test ./...
	$(GO) test -short -tags purego ./internal/segment ./internal/sieve

race: ## Run the quicker tests under the race detector; needs a C compiler; RACE_PROCESSES=. adds the rest
	$(GO) test -race -short -vet=off -skip '$(EXHAUSTIVE)' $$($(GO) list ./... | grep -Ev '/cmd/chomp$$|$(SEQUENTIAL)')
	$(GO) test -race -short -vet=off -run '$(RACE_PROCESSES)' ./cmd/chomp

test-arm64: ## Run the kernel's tests and a search on an emulated arm64; needs qemu-user
	GO=$(GO) scripts/test-arm64.sh

test-web: ## Type-check the explorer and drive it; needs Node.js 20, chromium and nginx
	GO=$(GO) scripts/test-web.sh

test-s3: ## Run the S3 tests on a private server; needs SeaweedFS and curl
	scripts/with-s3.sh $(GO) test -count=1 -run 'S3Server|S3Holds' ./internal/place ./cmd/chomp

test-local: ## Run the local launcher; docs/launchers.md lists what these five need
test-ssh: ## Run the ssh launcher on a private sshd; needs root
test-slurm: ## Run the batch script on a private Slurm cluster; needs root
test-kubernetes: ## Validate the manifests on a private API server; needs root
test-namespaces: ## Run faults and a partition across network namespaces; needs root
$(CLUSTER_TESTS): test-%:
	scripts/cluster-tests/$*.sh

fuzz: ## Fuzz each reader for FUZZ_TIME
	$(call FUZZ,./internal/text/notation,FuzzParsePosition)
	$(call FUZZ,./internal/segment,FuzzDecode)
	$(call FUZZ,./internal/catalog,FuzzIndex)
	$(call FUZZ,./internal/text/textfile,FuzzLines)
	$(call FUZZ,./cmd/chomp/internal/batch,FuzzReaderYieldsOnlyPositions)
	$(call FUZZ,./internal/games/poset,FuzzRead)

lint: ## Run go vet and golangci-lint
	$(GO) vet ./...
	$(GOLANGCI_LINT) run

lint-scripts: ## Run shellcheck
	shellcheck -x .ci/run scripts/*.sh scripts/launch/*.s* scripts/cluster-tests/*.sh

proto: ## Regenerate the gRPC code with the pinned tools
	$(BUF) lint proto
	$(BUF) generate proto --template proto/buf.gen.yaml

proto-check: proto ## Fail if the committed gRPC code is stale
	@test -z "$$(git status --porcelain proto)" || { git status --short proto; echo "run 'make proto' and commit the result"; exit 1; }

api-check: ## Fail if the package store has broken since the release; needs git's history
	GO=$(GO) scripts/with-release.sh scripts/check-api.sh

release-check: ## Try the command against the release's, and on its databases; needs git's history
	scripts/with-release.sh $(GO) test -count=1 -tags release -run ^TestReleased ./cmd/chomp

asm: ## Regenerate the kernel's assembly
	$(GO) -C internal/sieve/asm run . -out ../generated_amd64.s
	$(GO) -C internal/sieve/asm run . -out ../../segment/generated_amd64.s -pkg segment

asm-check: asm ## Fail if the committed assembly is stale
	@git diff --exit-code --stat 'internal/*/generated_amd64.s' || { echo "run 'make asm' and commit the result"; exit 1; }

cross: ## Type-check the code for Windows and macOS; dist builds it
	$(GO) run ./scripts/cross windows amd64
	$(GO) run ./scripts/cross darwin arm64

dist: ## Build archives and checksums in dist/; TARGETS=linux/amd64 builds only that
	GO=$(GO) scripts/dist.sh $(TARGETS)

dist-check: ## Run this machine's archive outside the checkout, and install from a fresh clone
	GO=$(GO) scripts/check-dist.sh

gale: ## Recompute the claims of Gale's paper
	$(GO) run ./scripts/gale

bench: build ## Time whole runs; RELEASE=path compares with another chomp, PEER=path and SKETCH=path with other solvers, and BENCH passes flags
	$(GO) run ./scripts/bench -release '$(RELEASE)' -peer '$(PEER)' -sketch '$(SKETCH)' $(BENCH)

bench-query: ## Time look-ups, query and serve on 10x42
	$(GO) test ./cmd/chomp -run '^$$' -bench '^Benchmark(Query|ColdQuery|Serve)$$'
