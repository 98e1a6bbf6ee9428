# docs/development.md describes each target.

MODULE := github.com/bellows-autoscaler/bellows
# The latest tag, not the commit: a version that changes with each commit would relink every binary.
VERSION ?= $(shell git describe --tags --abbrev=0 2>/dev/null || echo dev)
LDFLAGS := -s -w -X $(MODULE)/core/internal/version.Version=$(VERSION) -X $(MODULE)/sdk/internal/process.version=$(VERSION)
COMMANDS := $(wildcard ./core/cmd/bellows ./plugins/bellows-*)

# $(call tools,NAME...) puts pinned tools on PATH for the rest of a recipe's line.
tools = PATH="$$(go run ./test/tools $(1))" && export PATH

PACKAGES ?= ./...

.PHONY: build generate lint test demo playground bench

build:
	@test -x bin/bellows || echo "Building Bellows and its plugins (a few minutes the first time)"
	@go build -ldflags '$(LDFLAGS)' -o bin/ $(COMMANDS)

generate:
	@$(call tools,buf protoc-gen-go protoc-gen-go-grpc controller-gen) && \
	buf generate --template proto/buf.gen.yaml && go generate ./...

lint:
	@$(call tools,buf golangci-lint) && buf lint && golangci-lint run $(PACKAGES)

# -count=1, because Go's test cache sees neither the binaries nor the servers that tests run.
test: build
	@go run ./test/tools servers
	@skipped=$$(mktemp) && trap 'rm -f "$$skipped"' EXIT && trap 'exit 130' INT TERM && \
	BELLOWS_BUILT=1 BELLOWS_SKIPPED="$$skipped" go test -count=1 -timeout=30m -ldflags='-s -w' $(PACKAGES); status=$$?; \
	if [ -s "$$skipped" ]; then echo; echo "Skipped for want of a server:"; sort -u "$$skipped"; fi; \
	exit $$status

demo: build
	@go build -ldflags '-s -w' -o bin/test/ ./test/demo
	@BELLOWS_BUILT=1 exec bin/test/demo

playground: build
	@go build -ldflags '-s -w' -o bin/test/ ./test/demo
	@BELLOWS_BUILT=1 exec bin/test/demo -playground

bench: build
	@go build -ldflags '-s -w' -o bin/test/ ./test/bench
	@BELLOWS_BUILT=1 exec bin/test/bench -scenario '$(SCENARIO)' -size '$(or $(SIZE),0)' -json bench.json
