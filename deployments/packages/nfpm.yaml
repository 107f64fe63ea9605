# Read by ./build, from the root of the checkout.
name: roost
version: ${VERSION}
arch: ${ARCH}
section: science
maintainer: The Roost project
description: Batch scheduler for serial and MPI jobs
homepage: https://github.com/roost-sched/roost
license: Apache-2.0
contents:
  - { src: "${BINARY}", dst: /usr/bin/roost, expand: true, file_info: { mode: 0755 } }
  - { src: deployments/systemd/*.service, dst: /usr/lib/systemd/system/, file_info: { mode: 0644 } }
  - { src: deployments/etc/roost.config, dst: /etc/roost/roost.config, type: config|noreplace, file_info: { mode: 0644 } }
  - { src: deployments/etc/server.env, dst: /etc/roost/server.env, type: config|noreplace, file_info: { mode: 0600 } }
  - { src: deployments/etc/agent.env, dst: /etc/roost/agent.env, type: config|noreplace, file_info: { mode: 0600 } }
  - { src: docs/*.md, dst: /usr/share/doc/roost/, file_info: { mode: 0644 } }
  - { src: LICENSE, dst: /usr/share/doc/roost/copyright, file_info: { mode: 0644 } }
scripts:
  postinstall: deployments/packages/postinstall
  preremove: deployments/packages/preremove
overrides:
  deb:
    depends: [passwd]
  rpm:
    depends: [shadow-utils]
