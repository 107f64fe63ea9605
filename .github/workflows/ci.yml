name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    # .ci/run installs Debian's packages. Its tests make containers, mounts and
    # network namespaces, so it gets a Docker daemon of its own.
    container:
      image: golang:1.26-bookworm
      options: --privileged --init --volume /var/lib/docker
    steps:
      - uses: actions/checkout@v4
        with:
          # The upgrade tests build earlier releases.
          fetch-depth: 0
      - name: Start Docker
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          apt-get update -qq
          apt-get install -qq -y docker.io >/dev/null
          setsid -f dockerd >/var/log/dockerd.log 2>&1
          timeout 60 sh -c 'until docker info >/dev/null 2>&1; do sleep 1; done'
      - run: .ci/run
        env:
          # The HTCondor cases and traces are not in the repository.
          ROOST_TEST_WITHOUT_SHARED: "true"
