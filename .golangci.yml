version: "2"
linters:
  default: standard
  enable:
    - bidichk
    - copyloopvar
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - misspell
    - nolintlint
    - reassign
    - unconvert
    - wastedassign
  settings:
    errorlint:
      # Whether to wrap is a choice: a parser's error can quote a secret.
      errorf: false
    staticcheck:
      # Messages start with the kind of an object, such as Secret, so they may be capitalized.
      checks: [all, -ST1000, -ST1003, -ST1005, -ST1016, -ST1020, -ST1021, -ST1022, -QF1001, -QF1008]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
run:
  allow-parallel-runners: true
