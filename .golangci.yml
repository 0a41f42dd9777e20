version: "2"
linters:
  default: standard
  enable:
    - errorlint
    - lll
    - misspell
    - nilerr
    - revive
    - unconvert
    - unparam
    - wastedassign
  settings:
    lll:
      tab-width: 4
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
      # A struct tag, which here holds a C prototype, cannot be wrapped.
      - path: internal/device/gpu/native/
        source: '`c:"'
        linters: [lll]
formatters:
  enable:
    - gofmt
