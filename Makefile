# Everything slow is cached outside the checkout.
export SLIPWAY_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/slipway

.PHONY: build kit demo unit page test e2e e2e-vm e2e-own conformance bench figures simulate mutants lint dist generate lab-tools shells
# One lab at a time.
.NOTPARALLEL:

LAB_TEST = bundle=$$(kit/build.sh) && SLIPWAY_TEST_BUNDLE=$$bundle go test -tags e2e -count=1 -v ./test/e2e

build:
	@kit/need.sh go
	CGO_ENABLED=0 go build -o bin/slipway ./cmd/slipway

kit:
	@kit/build.sh

lab-tools:
	@kit/need.sh root mmdebstrap keyring ssh curl

# The unit tests try these as login shells if they are there.
shells:
	@kit/need.sh tcsh fish

demo: lab-tools build
	@bundle=$$(kit/build.sh) && examples/demo/run.sh bin/slipway "$$bundle"

# The race detector needs cgo.
unit:
	@kit/need.sh go gcc
	CGO_ENABLED=1 go test -race ./...

# The last line of each of these two is its count.
simulate:
	@kit/need.sh go
	@CGO_ENABLED=0 go test -c -o bin/simulator ./test/simulator
	@bin/simulator -histories 0 -test.timeout 60m

# A violation shows something only if there is none without the mutant.
mutants: simulate
	@kit/need.sh go
	@CGO_ENABLED=0 go run ./test/mutants

page:
	@kit/need.sh go chromium
	CGO_ENABLED=0 go test -tags e2e -count=1 ./internal/inspect/page

test: lab-tools shells unit page
	@kit/need.sh ip nft openssl dnsmasq
	export CGO_ENABLED=0; $(LAB_TEST) -short -timeout 70m

e2e: lab-tools page
	@kit/need.sh ip nft openssl dnsmasq git time
	export CGO_ENABLED=0; $(LAB_TEST) -timeout 480m

# These hosts boot their own kernel, which is slow without KVM.
e2e-vm: lab-tools
	@kit/need.sh ip nft qemu arm64-qemu nmap
	export CGO_ENABLED=0 SLIPWAY_TEST_VM=1; $(LAB_TEST) -run '^TestVM' -timeout 300m

# It goes on from the parts that this build has passed. Its last line is the count.
conformance: lab-tools
	@bundle=$$(kit/build.sh conformance) && log=$$(mktemp) && trap 'rm "$$log"' EXIT && \
		SLIPWAY_TEST_BUNDLE=$$bundle CGO_ENABLED=0 go test -tags e2e -count=1 -v ./test/e2e -run '^TestConformance$$' -timeout 300m | tee "$$log" && \
		grep -Eo 'passed=[0-9]+ failed=.*' "$$log" && grep -q '^ok' "$$log"

# This builds a cluster on the hosts of CLUSTER, reboots them, and resets them.
e2e-own:
	@kit/need.sh go curl
	@test -f "$(CLUSTER)" || { echo "name a cluster file of spare hosts: make e2e-own CLUSTER=FILE [BUNDLE=FILE]" >&2; exit 2; }
	SLIPWAY_TEST_CLUSTER="$$(realpath "$(CLUSTER)")" SLIPWAY_TEST_BUNDLE="$(if $(BUNDLE),$$(realpath "$(BUNDLE)"))" CGO_ENABLED=0 go test -tags e2e -count=1 -v ./test/e2e -run TestLifecycle -timeout 180m

# Its last line is Slipway's time to the first page, over that of a careful script.
bench: lab-tools
	@export CGO_ENABLED=0; $(LAB_TEST) -run '^$$' -bench Race -benchtime 3x -timeout 90m | \
		awk '{print; fflush()} $$NF == "ratio" {ratio = $$(NF-1)} /^ok/ {ok = 1} END {if (!ok) exit 1; printf "ratio=%.2f\n", ratio}'

figures: lab-tools
	for nodes in 500 5000; do CGO_ENABLED=0 go test -run '^$$' -bench "Doctor/nodes=$$nodes$$" -benchtime 5x ./internal/rules || exit; done
	export CGO_ENABLED=0; $(LAB_TEST) -run '^$$' -bench 'BlankHosts|Demo|HostPool|Scale' -benchtime 5x -timeout 60m

lint: export CGO_ENABLED = 0
lint:
	@kit/need.sh go micromamba
	go vet -tags e2e ./...
	go vet -tags e2e -vettool="$$(go build -o bin/lint ./test/lint && realpath bin/lint)" ./...
	GOOS=windows go vet -tags e2e ./...
	GOOS=darwin go vet -tags e2e ./...
	@# Its cache keeps the paths of other checkouts, and misses nolint comments once those are gone.
	linter="$$(kit/conda.sh golangci-lint=2.12.2)/bin/golangci-lint" && "$$linter" cache clean && "$$linter" run --build-tags e2e ./...

PLATFORMS = linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

dist:
	@kit/need.sh go git
	release/build.sh $(PLATFORMS)

# The host pool's definitions and copy functions follow from its types.
generate:
	$$(go -C release tool -n controller-gen) object crd paths=./internal/capi/api output:crd:dir=provider/kinds
