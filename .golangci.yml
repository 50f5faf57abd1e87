version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, nilerr, unconvert, unparam]
  disable: [govet] # .ci/run has go vet itself
  exclusions:
    presets: [std-error-handling]
  settings:
    misspell:
      ignore-rules: [licence]
formatters:
  enable: [gofmt]
