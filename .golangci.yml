version: "2"

run:
  timeout: 10m

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exhaustive
    - gochecknoinits
    - gochecksumtype
    - gocognit
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    gochecksumtype:
      default-signifies-exhaustive: true
    gocognit:
      min-complexity: 30
    misspell:
      ignore-rules:
        - licence
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        # Imports point one way: services → cli → sdk → api → events.
        events:
          list-mode: lax
          files: ["**/events/**", "!$test"]
          allow: [github.com/roost-sched/roost/internal/logformat]
          deny:
            - { pkg: github.com/roost-sched/roost/api, desc: events imports nothing else of Roost }
            - { pkg: github.com/roost-sched/roost/sdk, desc: events imports nothing else of Roost }
            - { pkg: github.com/roost-sched/roost/services, desc: events imports nothing else of Roost }
            - { pkg: github.com/roost-sched/roost/internal, desc: events imports nothing else of Roost }
            - { pkg: github.com/nats-io, desc: an auditor does not link NATS }
        log-format:
          list-mode: lax
          files: ["**/internal/logformat/**"]
          deny: [{ pkg: github.com/nats-io, desc: an auditor does not link NATS }]
        nats-server:
          list-mode: lax
          files: ["!**/services/internal/log/broker/**", "!$test"]
          deny: [{ pkg: github.com/nats-io/nats-server, desc: only the broker embeds NATS }]
        api:
          list-mode: lax
          files: ["**/api/**"]
          deny:
            - { pkg: github.com/roost-sched/roost/sdk, desc: api is below the SDK }
            - { pkg: github.com/roost-sched/roost/services, desc: api is below the services }
        clients:
          list-mode: lax
          files: ["**/cli/**", "**/sdk/**", "**/api/**"]
          deny:
            - { pkg: github.com/roost-sched/roost/services, desc: clients use the HTTP API alone }
            - { pkg: github.com/roost-sched/roost/events/journal, desc: clients use the HTTP API alone }
            - { pkg: github.com/nats-io, desc: clients do not link NATS }
            - { pkg: github.com/labstack/echo, desc: clients do not link Echo }
        sdk:
          list-mode: lax
          files: ["**/sdk/**", "**/api/**", "**/events/**"]
          deny: [{ pkg: github.com/roost-sched/roost/cli, desc: the commands are built on the SDK }]
        services:
          list-mode: lax
          files: ["**/services/**"]
          deny: [{ pkg: github.com/roost-sched/roost/cli, desc: main hands the services what they need of the commands }]
        not-the-controller:
          list-mode: lax
          files: ["**/services/**", "!**/services/controller/**", "!**/services/command/**", "!**/gatewaytest/**", "!$test"]
          deny: [{ pkg: github.com/roost-sched/roost/services/controller, desc: no service imports another }]
        not-the-dedicated-scheduler:
          list-mode: lax
          files: ["**/services/**", "!**/services/dedicated/**", "!**/services/command/**", "!$test"]
          deny: [{ pkg: github.com/roost-sched/roost/services/dedicated, desc: no service imports another }]
        not-the-gateway:
          list-mode: lax
          files: ["**/services/**", "!**/services/gateway/**", "!**/services/command/**", "!$test"]
          deny: [{ pkg: github.com/roost-sched/roost/services/gateway, desc: no service imports another }]
        not-the-agent:
          list-mode: lax
          files: ["**/services/**", "!**/services/agent/**", "!**/services/command/**", "!$test"]
          deny: [{ pkg: github.com/roost-sched/roost/services/agent, desc: no service imports another }]
        gateway-routes:
          list-mode: lax
          files: ["**/services/gateway/internal/**", "!$test"]
          deny:
            - { pkg: github.com/roost-sched/roost/services/gateway/internal/users$, desc: only Run puts the routes together }
            - { pkg: github.com/roost-sched/roost/services/gateway/internal/hosts$, desc: only Run puts the routes together }
            - { pkg: github.com/roost-sched/roost/services/gateway/internal/files$, desc: only Run puts the routes together }
            - { pkg: github.com/roost-sched/roost/services/gateway/internal/eventlog$, desc: only Run puts the routes together }
            - { pkg: github.com/roost-sched/roost/services/gateway/internal/dashboard$, desc: only Run puts the routes together }
            - { pkg: github.com/roost-sched/roost/services/gateway/internal/reports$, desc: only Run puts the routes together }
            - { pkg: github.com/roost-sched/roost/services/gateway/internal/monitor$, desc: only Run puts the routes together }
        gateway-state:
          list-mode: lax
          files:
            - "**/services/gateway/internal/pool/**"
            - "**/services/gateway/internal/history/**"
            - "**/services/gateway/internal/logfeed/**"
            - "**/services/gateway/internal/filestore/**"
            - "**/services/gateway/internal/dashboard/overview/**"
            - "!$test"
          deny:
            - { pkg: github.com/roost-sched/roost/services/gateway/internal/routing, desc: state is below the routes }
            - { pkg: github.com/roost-sched/roost/services/gateway/internal/access, desc: state is below the routes }
            - { pkg: github.com/labstack/echo, desc: state is below the routes }
        agent:
          list-mode: lax
          files: ["**/services/agent/**", "!$test"]
          deny:
            - { pkg: github.com/nats-io, desc: an agent is a client of the API }
            - { pkg: github.com/roost-sched/roost/events/journal, desc: an agent is a client of the API }
            - { pkg: github.com/roost-sched/roost/services/internal/log/, desc: an agent is a client of the API }
        pure-core:
          list-mode: lax
          files:
            - "**/services/internal/core/projection/**"
            - "**/services/internal/core/rules/**"
            - "**/services/internal/core/policy/**"
            - "**/services/internal/core/match/**"
            - "**/services/internal/core/allocation/**"
            - "**/services/internal/core/explain/**"
            - "**/services/internal/core/view/**"
            - "!$test"
          deny:
            - { pkg: os, desc: the core has no I/O }
            - { pkg: net, desc: the core has no I/O }
            - { pkg: context, desc: the core never waits }
            - { pkg: math/rand, desc: the core is deterministic }
            - { pkg: crypto/rand, desc: the core is deterministic }
            - { pkg: github.com/nats-io, desc: the core has no I/O }
            - { pkg: github.com/roost-sched/roost/events/journal, desc: the core has no I/O }
            - { pkg: github.com/roost-sched/roost/services/internal/log/, desc: the core has no I/O }
        auditor:
          list-mode: lax
          files: ["**/services/internal/audit/**", "!$test"]
          deny:
            - { pkg: github.com/roost-sched/roost/services/internal/core/projection, desc: the audit counts for itself }
            - { pkg: github.com/roost-sched/roost/services/internal/core/rules, desc: the audit counts for itself }
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/roost-sched/roost

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
