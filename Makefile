# docs/development.md describes each target.

MODULE := github.com/bellows-autoscaler/bellows
# The latest tag, not the commit: a version that changes with each commit would relink every binary.
VERSION ?= $(shell git describe --tags --abbrev=0 2>/dev/null || echo dev)
LDFLAGS := -s -w -X $(MODULE)/core/internal/version.Version=$(VERSION) -X $(MODULE)/sdk/internal/process.version=$(VERSION) -X main.version=$(VERSION)
COMMANDS := $(wildcard ./core/cmd/bellows ./http/cmd/bellows-http ./plugins/bellows-*)

# $(call tools,NAME...) puts pinned tools on PATH for the rest of a recipe's line.
tools = PATH="$$(go run ./test/tools $(1))" && export PATH

# The plugins are links to a few shared programs. $(call links,PROGRAM) reads their names from its generated source.
SHARED := $(notdir $(wildcard plugins/cmd/bellows-plugins-*))
links = $(shell sed -n 's/^[[:space:]]*"\(bellows-[^"]*\)":.*/\1/p' plugins/cmd/$(1)/main.go)
LINKS := $(foreach program,$(SHARED),$(call links,$(program)))
PROGRAMS := $(filter-out $(addprefix %/,$(LINKS)),$(COMMANDS)) $(SHARED:%=./plugins/cmd/%)

# gRPC's tracing pages use html/template, which makes the linker keep every exported method of every library.
BUILD_FLAGS := -tags grpcnotrace -ldflags '$(LDFLAGS)'

# $(call binaries,GO BUILD,DIR) writes the programs and the links. A link left in a program's place would be written through.
binaries = mkdir -p '$(2)' && find '$(2)' -maxdepth 1 -type l -lname 'bellows-plugins*' $(addprefix ! -name ,$(LINKS)) -delete && \
	$(1) $(BUILD_FLAGS) -o '$(2)/' $(PROGRAMS) \
	$(foreach program,$(SHARED),&& for name in $(call links,$(program)); do \
		test "$$(readlink '$(2)/'$$name)" = $(program) || ln -sf $(program) '$(2)/'$$name || exit; done)

PACKAGES ?= ./...

.PHONY: build generate lint lint-go lint-proto lint-python lint-typescript lint-workflows test test-all fuzz demo playground bench images test-image chart install-yaml wheel dist publish github-release soak

build:
	@test -x bin/bellows || echo "Building Bellows and its plugins (a few minutes the first time)"
	@$(call binaries,go build,bin)

generate:
	@$(call tools,buf protoc-gen-go protoc-gen-go-grpc controller-gen protoc protoc-gen-es) && \
	buf generate --template proto/buf.gen.yaml && \
	(cd sdk/python && buf generate) && (cd sdk/examples/typescript && buf generate) && \
	go generate ./...

lint: lint-proto lint-python lint-typescript lint-workflows lint-go

# Each checkout has its own cache. A shared one names another checkout's files, and the filters fail once those are gone.
lint-go:
	@$(call tools,golangci-lint) && GOLANGCI_LINT_CACHE="$$(go env GOCACHE)-lint$(CURDIR)" golangci-lint run $(PACKAGES)

# The image holds the protos of the first release, which every later one must stay compatible with.
lint-proto:
	@$(call tools,buf) && buf lint && buf breaking --against test/compat/testdata/protos.binpb

lint-python:
	@$(call tools,ruff mypy) && cd sdk/python && \
	ruff check --no-cache && ruff format --no-cache --diff && mypy --cache-dir=/dev/null

# In a copy, because Node finds packages only beside the code, and they stay out of the checkout.
lint-typescript:
	@$(call tools,eslint) && copy=$$(mktemp -d) && trap 'rm -rf "$$copy"' EXIT && cd sdk/examples/typescript && \
	cp -R src *.js *.json "$$copy" && ln -s "$$(dirname "$$(command -v eslint)")/.." "$$copy/node_modules" && \
	cd "$$copy" && eslint . && tsc --noEmit

lint-workflows:
	@$(call tools,actionlint) && actionlint .github/workflows/*.yaml

# The race detector needs a C compiler, and Go turns cgo off where it finds none.
RACE ?= $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)

test: build
	@RACE='$(RACE)' sh test/run.sh -short $(PACKAGES)

# Only this compiles for macOS, since every package must be compiled once more for that.
# It covers the code that differs by system, without Kubernetes' libraries.
test-all: build
	@GOOS=darwin GOARCH=arm64 go build ./sdk/... ./internal/... ./test/servers
	@go -C test/release vet . && go -C test/release test -ldflags='-s -w' .
	@RACE='$(RACE)' sh test/run.sh -short=false $(PACKAGES)

FUZZTIME ?= 2m

fuzz:
	@sh test/fuzz.sh '$(FUZZTIME)' $(PACKAGES)

demo: build
	@go build $(BUILD_FLAGS) -o bin/test/ ./test/demo
	@BELLOWS_BUILT=1 exec bin/test/demo

playground: build
	@go build $(BUILD_FLAGS) -o bin/test/ ./test/demo
	@BELLOWS_BUILT=1 exec bin/test/demo -playground

bench: build
	@go build $(BUILD_FLAGS) -o bin/test/ ./test/bench
	@BELLOWS_BUILT=1 exec bin/test/bench -scenario '$(SCENARIO)' -size '$(or $(SIZE),0)' -peer '$(PEER)' -json bench.json

DIST ?= dist
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
IMAGE_PLATFORMS = $(filter linux-%,$(PLATFORMS))
# Static, since an image holds no C library.
RELEASE_BUILD ?= CGO_ENABLED=0 go build -trimpath
PLATFORM_BUILD = GOOS=$(firstword $(subst -, ,$*)) GOARCH=$(lastword $(subst -, ,$*)) $(RELEASE_BUILD)
CHART_VERSION = $(if $(filter dev,$(VERSION)),0.0.0-dev,$(VERSION:v%=%))

# $(call release,images|sbom|archives,PLATFORM...) packs the binaries of those platforms.
release = go -C test/release run -ldflags='-s -w' . -version '$(VERSION)' -registry '$(REGISTRY)' -license ../../LICENSE \
	-out '$(abspath $(DIST))' $(1) $(foreach platform,$(2),'$(abspath $(DIST))/bin/$(platform)')

# The binaries of a plugin that is gone would otherwise stay in every release.
binaries-%:
	@echo "Building for $* (several minutes the first time)"
	@mkdir -p '$(DIST)/bin/$*' && find '$(DIST)/bin/$*' -maxdepth 1 -type f $(addprefix ! -name ,$(notdir $(PROGRAMS))) -delete
	@$(call binaries,$(PLATFORM_BUILD),$(DIST)/bin/$*)

# A plugin's own image holds that plugin alone, so those that are links are built once more.
STANDALONE ?= $(LINKS)
standalone-%: binaries-%
	@mkdir -p '$(DIST)/bin/$*/standalone' && find '$(DIST)/bin/$*/standalone' -type f $(addprefix ! -name ,$(STANDALONE)) -delete
	@$(PLATFORM_BUILD) $(BUILD_FLAGS) -o '$(DIST)/bin/$*/standalone/' $(addprefix ./plugins/,$(STANDALONE))

images: $(IMAGE_PLATFORMS:%=standalone-%)
	@$(call release,images,$(IMAGE_PLATFORMS))

# It runs what `make images` wrote. Mounting the image and taking its user need root.
test-image:
	@BELLOWS_IMAGES='$(abspath $(DIST))/images' BELLOWS_BUILT=1 go test -count=1 -ldflags='-s -w' ./test/install -run TestTheImageRuns \
		$(if $(filter 0,$(shell id -u)),,-exec 'sudo --preserve-env env "PATH=$(PATH)"')

# $(call copy,DIR) copies a folder to $$copy for the rest of a recipe's line, so that a release edits nothing in the checkout.
copy = copy=$$(mktemp -d) && trap 'rm -rf "$$copy"' EXIT && cp -R $(1)/. "$$copy"
CHART = $(DIST)/bellows-$(CHART_VERSION).tgz

chart:
	@rm -f '$(DIST)'/bellows-*.tgz
	@$(call tools,helm) && $(call copy,charts/bellows) && \
	sed 's|repository: localhost/|repository: $(or $(REGISTRY:%/=%),localhost)/|' charts/bellows/values.yaml >"$$copy/values.yaml" && \
	helm package "$$copy" --version '$(CHART_VERSION)' --app-version '$(VERSION)' --destination '$(DIST)'

install-yaml: chart
	@$(call tools,helm) && helm template bellows '$(CHART)' --namespace bellows --values test/release/install-values.yaml >'$(DIST)/install.yaml'

wheel:
	@rm -f '$(DIST)'/*.whl
	@$(call tools,python3) && $(call copy,sdk/python) && rm -rf "$$copy/build" && \
	sed 's|^version = .*|version = "$(CHART_VERSION)"|' sdk/python/pyproject.toml >"$$copy/pyproject.toml" && \
	SOURCE_DATE_EPOCH=946684800 python3 -m pip wheel --quiet --no-index --no-deps --no-build-isolation --wheel-dir '$(DIST)' "$$copy"

# The archives come last, because they write the checksums of all the rest.
dist: chart install-yaml wheel $(PLATFORMS:%=binaries-%)
	@rm -f '$(DIST)'/bellows-*.tar.gz '$(DIST)'/bellows-*.cdx.json
	@$(call release,sbom,$(PLATFORMS))
	@$(call release,archives,$(PLATFORMS))

ifneq ($(filter publish,$(MAKECMDGOALS)),)
$(if $(REGISTRY),,$(error make publish needs REGISTRY, such as registry.example.com/team))
endif

# The chart goes last, so that it never names an image that is not there.
publish: images chart
	@$(call tools,helm) && helm push $(HELM_PUSH_FLAGS) '$(CHART)' 'oci://$(REGISTRY:%/=%)/charts'

# It attaches what `make dist` wrote. A version such as v1.2.3-rc.1 is a prerelease.
github-release:
	@cd '$(DIST)' && sha256sum --check --quiet checksums.txt && \
	gh release create '$(VERSION)' --verify-tag --generate-notes $(if $(findstring -,$(VERSION)),--prerelease) checksums.txt $$(cut -c 67- checksums.txt)

soak: build
	@go build $(BUILD_FLAGS) -o bin/test/ ./test/soak
	@BELLOWS_BUILT=1 exec bin/test/soak -duration '$(or $(DURATION),10m)' -seed '$(or $(SEED),0)' -size '$(or $(SIZE),300)' -part '$(PART)'
