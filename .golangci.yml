version: "2"

run:
  tests: true

linters:
  # errcheck, govet, ineffassign, staticcheck and unused
  default: standard
  enable:
    - copyloopvar
    - durationcheck
    - errorlint
    - godox
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
  settings:
    misspell:
      mode: restricted
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      # Close, Flush, os.Remove and printing.
      - std-error-handling

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
