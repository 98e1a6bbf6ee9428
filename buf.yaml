version: v2
modules:
  - path: proto
lint:
  use:
    - STANDARD
    - COMMENT_ENUM
    - COMMENT_ENUM_VALUE
    - COMMENT_FIELD
    - COMMENT_MESSAGE
    - COMMENT_RPC
    - COMMENT_SERVICE
  except:
    # The services are named for what they are: Scaler, ExternalScaler.
    - SERVICE_SUFFIX
  ignore:
    # KEDA's protocol: its names are on the wire and cannot follow our style.
    - proto/externalscaler
breaking:
  use:
    - FILE
