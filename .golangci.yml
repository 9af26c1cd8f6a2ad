version: "2"

run:
  build-tags: [soak, tables, humaneval, schemathesis, deploycheck, vmcheck, e2btests]
  allow-serial-runners: true

linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gocritic, misspell, nolintlint, revive, unconvert]
  settings:
    staticcheck:
      dot-import-whitelist:
        - github.com/onsi/ginkgo/v2
        - github.com/onsi/gomega
        - github.com/onsi/gomega/gstruct
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [revive]
        text: "^dot-imports"
        source: github.com/onsi/

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
