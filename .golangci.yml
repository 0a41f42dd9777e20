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
      # The package's name says that these are errors: fault.Shape.
      - path: internal/base/fault/
        text: name of the form ErrFoo
      # Opcodes are spelled as in the manual, 0x00 too.
      - path: internal/kernel/jit/amd64/opcodes.go
        text: SA4016
formatters:
  enable:
    - gofmt
