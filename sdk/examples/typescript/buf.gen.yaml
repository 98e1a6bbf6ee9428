version: v2
clean: true
inputs:
  - proto_file: ../../../proto/bellows/scaler/v1/scaler.proto
  - directory: proto
plugins:
  - local: protoc-gen-es
    out: src/gen
    opt: [target=ts, import_extension=js]
