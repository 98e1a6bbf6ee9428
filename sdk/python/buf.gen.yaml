version: v2
clean: true
inputs:
  - directory: ../../proto
    paths: [../../proto/bellows/scaler, ../../proto/externalscaler]
plugins:
  - protoc_builtin: python
    out: src/bellows_sdk/_proto
  - protoc_builtin: pyi
    out: src/bellows_sdk/_proto
