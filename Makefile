# Everything slow is cached outside the checkout.
export SLIPWAY_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/slipway

.PHONY: build kit lint unit test

build:
	@kit/need.sh go
	CGO_ENABLED=0 go build -o bin/slipway ./cmd/slipway

kit:
	@kit/build.sh

unit:
	go test ./...

test: unit

lint: export CGO_ENABLED = 0
lint:
	go vet -tags e2e ./...
	GOOS=windows go vet -tags e2e ./...
	GOOS=darwin go vet -tags e2e ./...
	"$$(kit/conda.sh golangci-lint=2.12.2)/bin/golangci-lint" run --build-tags e2e ./...
