# One set of Go flags everywhere, the Dockerfile included, so that there is one build cache.
export CGO_ENABLED := 0
export GOFLAGS := -buildvcs=false -trimpath

BIN := .tools/bin
VERSION ?= $(shell sed -n 's/^appVersion: //p' charts/dpf-hcp-bridge/Chart.yaml)
PLATFORMS ?= linux/amd64 linux/arm64
# The version of Go's cryptographic module that Go's lib/fips140 lists as certified.
FIPS_MODULE ?= v1.0.0

.PHONY: help tools lab-tools generate verify lint test demo chaos fuzz bench test-postgres bench-postgres histories dist image

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 16

tools: ## Put the pinned tools in .tools/bin
	@hack/tools.sh

lab-tools:
	@hack/tools.sh lab

generate: tools ## Make deep copies, CRDs, plain manifests and the API reference
	hack/generate.sh

verify: tools ## Fail if a generated file or go.mod is out of date
	hack/verify.sh
	go mod tidy -diff
	go -C hack/metallb mod tidy -diff

lint: tools ## Run the static checks
	go vet ./...
	$(BIN)/golangci-lint run ./...
	$(BIN)/workflowcheck ./workflows/...
	$(BIN)/helm lint --strict --quiet charts/dpf-hcp-bridge

# Packages under test/ start servers. Two at a time, the longest first, fill each other's waits.
# The binaries are built first, so that no two write them at once.
test: tools ## Run the unit, workflow and end-to-end tests; ALL=1 leaves none of the last out
	go test $$(go list ./... | grep -v "^$$(go list -m)/test/")
	go build -o bin/lab/ ./cmd/...
	LAB_SAMPLE=$(if $(filter-out 0,$(ALL)),0,1) go test -count=1 -p 2 -parallel 8 -timeout 60m ./test/e2e ./test/provisioning ./test/chaos ./test/upgrade ./test/releases ./test/prefix ./test/dns ./test/...

# Not "go run", which does not pass SIGTERM on and reports Ctrl-C as a failure.
demo: lab-tools ## Run the sample on the lab until Ctrl-C; ONCE=1 deletes it and exits
	@go build -o bin/demo ./test/demo
	@exec bin/demo $(if $(filter-out 0,$(ONCE)),--once)

chaos: lab-tools ## Run every fault
	CHAOS=all go test -count=1 -p 1 -parallel 8 -timeout 180m ./test/chaos ./test/provisioning $(ARGS)
	CHAOS=all go test -count=1 -timeout 30m -run 'Random|TestCSRFlood|HostedAPIOutage' ./test/e2e $(ARGS)

fuzz: ## Fuzz each parser; FUZZTIME says for how long (default: 30s)
	grep -r --include='*_test.go' -o '^func Fuzz[A-Za-z]*' internal | while IFS=': ' read -r file _ name; do \
	  go test ./$$(dirname $$file) -run '^$$' -fuzz "^$$name\$$" -fuzztime $(or $(FUZZTIME),30s) || exit; done

bench: lab-tools ## Measure speed and memory on the lab
	go run ./test/bench $(ARGS)

LIFECYCLE := create update upgrade rotation drift delete csr_joining
test-postgres: ## Run the lifecycle tests against Temporal's real server on PostgreSQL
	@hack/tools.sh postgres
	LAB_TEMPORAL=postgres go test -count=1 -parallel 8 -timeout 30m ./test/e2e $(ARGS) \
	  -run "^($$(sed -n 's/^func \(Test[A-Za-z0-9]*\).*/\1/p' $(LIFECYCLE:%=test/e2e/%_test.go) | paste -sd'|' -))\$$"

bench-postgres: ## Measure bridges and CSRs on Temporal's real server and PostgreSQL
	@hack/tools.sh postgres
	LAB_TEMPORAL=postgres go run ./test/bench $(or $(ARGS),-small csr bridge bridges)

histories: tools ## Record a new set of workflow histories; SET names it (default: the version)
	LAB_CRDS= RECORD_HISTORIES=$(or $(SET),$(VERSION)) go test -count=1 -timeout 20m ./test/histories

dist: ## Build a release's binaries, archives, manifests, chart and checksums into dist/
	@hack/tools.sh helm
	PLATFORMS="$(PLATFORMS)" hack/dist.sh $(VERSION) $(FIPS_MODULE)

image: ## Build the image with its SBOM and push it as IMAGE; FIPS=1 builds it for FIPS mode
	$(if $(IMAGE),,$(error Say where to push it, as in: make image IMAGE=registry.example.com/dpf-hcp-bridge:$(VERSION)))
	hack/build.sh $(VERSION) $(if $(filter-out 0,$(FIPS)),$(FIPS_MODULE),off) dpf-hcp-bridge bin/image/dpf-hcp-bridge $(PLATFORMS)
	go run ./hack/image -version $(VERSION) $(IMAGE) $(addprefix bin/image/dpf-hcp-bridge-,$(subst /,-,$(PLATFORMS)))
