version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, forbidigo, gocritic, lll, misspell, nilerr, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    forbidigo:
      forbid: [{pattern: '^context\.WithTimeout$', msg: "use await.Within, which --wait scales"}]
    lll: {line-length: 160, tab-width: 4}
  exclusions:
    presets: [std-error-handling]
    rules: [{path: '_test\.go$|^test/|^internal/await/', linters: [forbidigo]}]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/slipway-k8s/slipway]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
