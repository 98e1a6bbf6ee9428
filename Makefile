# docs/development.md describes each target.

MODULE := github.com/bellows-autoscaler/bellows
# The latest tag, not the commit: a version that changes with each commit would relink every binary.
VERSION ?= $(shell git describe --tags --abbrev=0 2>/dev/null || echo dev)
LDFLAGS := -s -w -X $(MODULE)/core/internal/version.Version=$(VERSION) -X $(MODULE)/sdk/internal/process.version=$(VERSION)
COMMANDS := $(wildcard ./core/cmd/bellows ./plugins/bellows-*)

# $(call tools,NAME...) puts pinned tools on PATH for the rest of a recipe's line.
tools = PATH="$$(go run ./test/tools $(1))" && export PATH

PACKAGES ?= ./...

.PHONY: build generate lint lint-go lint-python lint-typescript test demo playground bench images dist soak

build:
	@test -x bin/bellows || echo "Building Bellows and its plugins (a few minutes the first time)"
	@go build -ldflags '$(LDFLAGS)' -o bin/ $(COMMANDS)

generate:
	@$(call tools,buf protoc-gen-go protoc-gen-go-grpc controller-gen protoc protoc-gen-es) && \
	buf generate --template proto/buf.gen.yaml && \
	(cd sdk/python && buf generate) && (cd sdk/examples/typescript && buf generate) && \
	go generate ./...

lint: lint-python lint-typescript lint-go

lint-go:
	@$(call tools,buf golangci-lint) && buf lint && golangci-lint run $(PACKAGES)

lint-python:
	@$(call tools,ruff mypy) && cd sdk/python && \
	ruff check --no-cache && ruff format --no-cache --diff && mypy --cache-dir=/dev/null

# In a copy, because Node finds packages only beside the code, and they stay out of the checkout.
lint-typescript:
	@$(call tools,eslint) && copy=$$(mktemp -d) && trap 'rm -rf "$$copy"' EXIT && cd sdk/examples/typescript && \
	cp -R src *.js *.json "$$copy" && ln -s "$$(dirname "$$(command -v eslint)")/.." "$$copy/node_modules" && \
	cd "$$copy" && eslint . && tsc --noEmit

# -count=1, because Go's test cache sees neither the binaries nor the servers that tests run.
# The end-to-end cases check promised times and fill two cores, so nothing runs beside them.
test: build
	@go run ./test/tools servers
	@skipped=$$(mktemp) && trap 'rm -f "$$skipped"' EXIT && trap 'exit 130' INT TERM && \
	export BELLOWS_BUILT=1 BELLOWS_SKIPPED="$$skipped" && packages=$$(go list $(PACKAGES)) || exit; status=0; \
	for group in "$$(echo "$$packages" | grep -v /test/e2e)" "$$(echo "$$packages" | grep /test/e2e)"; do \
		[ -z "$$group" ] || go test -count=1 -timeout=30m -ldflags='-s -w' $$group || status=1; \
	done; \
	if [ '$(PACKAGES)' = ./... ]; then go -C test/release test -ldflags='-s -w' . || status=1; fi; \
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
	@BELLOWS_BUILT=1 exec bin/test/bench -scenario '$(SCENARIO)' -size '$(or $(SIZE),0)' -peer '$(PEER)' -json bench.json

DIST ?= dist
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
IMAGE_PLATFORMS = $(filter linux-%,$(PLATFORMS))
# Static, since an image holds no C library.
RELEASE_BUILD ?= CGO_ENABLED=0 go build -trimpath
CHART_VERSION = $(if $(filter dev,$(VERSION)),0.0.0-dev,$(VERSION:v%=%))

# $(call release,images|archives,PLATFORM...) packs the binaries of those platforms.
release = go -C test/release run -ldflags='-s -w' . -version '$(VERSION)' -registry '$(REGISTRY)' -license ../../LICENSE \
	-out '$(abspath $(DIST))' $(1) $(foreach platform,$(2),'$(abspath $(DIST))/bin/$(platform)')

# The binaries of a plugin that is gone would otherwise stay in every release.
binaries-%:
	@echo "Building for $* (several minutes the first time)"
	@mkdir -p '$(DIST)/bin/$*' && find '$(DIST)/bin/$*' -type f $(addprefix ! -name ,$(notdir $(COMMANDS))) -delete
	@GOOS=$(firstword $(subst -, ,$*)) GOARCH=$(lastword $(subst -, ,$*)) $(RELEASE_BUILD) -ldflags '$(LDFLAGS)' -o '$(DIST)/bin/$*/' $(COMMANDS)

images: $(IMAGE_PLATFORMS:%=binaries-%)
	@$(call release,images,$(IMAGE_PLATFORMS))

dist: $(PLATFORMS:%=binaries-%)
	@rm -f '$(DIST)'/bellows-*.tar.gz '$(DIST)'/bellows-*.tgz
	@$(call tools,helm) && helm package charts/bellows --version '$(CHART_VERSION)' --app-version '$(VERSION)' --destination '$(DIST)'
	@$(call release,archives,$(PLATFORMS))

soak: build
	@go build -ldflags '-s -w' -o bin/test/ ./test/soak
	@BELLOWS_BUILT=1 exec bin/test/soak -duration '$(or $(DURATION),10m)' -seed '$(or $(SEED),0)' -size '$(or $(SIZE),300)'
