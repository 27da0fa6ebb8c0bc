version: "2"

run:
  tests: true
  build-tags: [invariants]

linters:
  default: standard
  enable:
    - copyloopvar
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    gocritic:
      disabled-checks: [appendAssign, ifElseChain, singleCaseSwitch]
    nolintlint:
      require-explanation: true
      require-specific: true
      allow-unused: true # A line may need its exemption under only one build tag or system.
    revive:
      rules:
        - name: context-as-argument
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-declaration
    staticcheck:
      # ST1005: clients see Redis's error texts, capitals and full stops included.
      checks: [all, -ST1000, -ST1003, -ST1005, -ST1020, -ST1021, -ST1022, -QF1001, -QF1008]
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
