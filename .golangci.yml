version: "2"
linters:
  default: standard
  enable:
    - errorlint
    - misspell
    - nilerr
    - revive
    - unconvert
    - unparam
    - wastedassign
  exclusions:
    presets:
      - std-error-handling
    rules:
      # A family of ops is declared in one line, and each is documented by its Doc field.
      - path: internal/op/
        text: should have its own declaration
formatters:
  enable:
    - gofmt
