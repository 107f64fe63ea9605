# Three servers and three agents on one machine. From the root of the checkout:
#
#   CGO_ENABLED=0 go build -o deployments/image/roost .
#   export COMPOSE_FILE=deployments/compose.yaml
#   docker compose up --build --detach
#   docker compose exec roost1 roost run -- hostname
#
# Nothing secret is in this file. "secret" makes the cluster's secret, and
# "tokens" a token for each agent, once; both are kept in volumes.

x-server: &server
  image: ${ROOST_IMAGE:-roost}
  build: image
  command: >-
    server --listen :9620 --allow-cleartext --config /etc/roost/roost.config
    --cluster-listen :9621 --peers roost1:9621,roost2:9621,roost3:9621 --cluster-secret-file /secret/cluster.secret
  depends_on:
    secret: { condition: service_completed_successfully }
  read_only: true
  restart: unless-stopped

x-host: &host
  image: ${ROOST_AGENT_IMAGE:-roost-agent}
  build:
    context: image
    dockerfile: agent.Dockerfile

x-agent: &agent
  <<: *host
  entrypoint: [sh, -c, 'exec roost agent --config /etc/roost/roost.config --token-file /tokens/$$(hostname)']
  environment:
    ROOST_URL: http://roost1:9620,http://roost2:9620,http://roost3:9620
    ROOST_ALLOW_CLEARTEXT: "1"
  depends_on:
    tokens: { condition: service_completed_successfully }
  restart: unless-stopped
  stop_grace_period: 15s

x-config: &config ./etc/roost.config:/etc/roost/roost.config:ro

services:
  secret:
    <<: *host
    entrypoint: [sh, -ec]
    command:
      - |
        umask 077
        [ -s /secret/cluster.secret ] || head -c 32 /dev/urandom | base64 >/secret/cluster.secret
        chown 9620 /secret/cluster.secret
    volumes: ["secret:/secret"]

  roost1:
    <<: *server
    hostname: roost1
    ports: ["127.0.0.1:${ROOST1_PORT-9620}:9620"]
    volumes: ["roost1:/var/lib/roost", "secret:/secret:ro", *config]
  roost2:
    <<: *server
    hostname: roost2
    ports: ["127.0.0.1:${ROOST2_PORT-9720}:9620"]
    volumes: ["roost2:/var/lib/roost", "secret:/secret:ro", *config]
  roost3:
    <<: *server
    hostname: roost3
    ports: ["127.0.0.1:${ROOST3_PORT-9820}:9620"]
    volumes: ["roost3:/var/lib/roost", "secret:/secret:ro", *config]

  # It signs in with roost1's admin token. Jobs cannot read what it writes.
  tokens:
    <<: *host
    entrypoint: [sh, -ec]
    command:
      - |
        umask 077
        for host in node1 node2 node3; do
          until [ -s /tokens/$$host ]; do
            export ROOST_TOKEN=$$(cat /roost1/admin.token)
            roost token create $$host --role agent --json | sed -n 's/.*"token": *"\([^"]*\)".*/\1/p' >/tokens/$$host
            [ -s /tokens/$$host ] || sleep 1
          done
        done
    environment:
      ROOST_URL: http://roost1:9620
      ROOST_ALLOW_CLEARTEXT: "1"
    depends_on: [roost1, roost2, roost3]
    volumes: ["roost1:/roost1:ro", "tokens:/tokens"]

  node1:
    <<: *agent
    hostname: node1
    volumes: ["node1:/var/lib/roost-agent", "tokens:/tokens:ro", *config]
  node2:
    <<: *agent
    hostname: node2
    volumes: ["node2:/var/lib/roost-agent", "tokens:/tokens:ro", *config]
  node3:
    <<: *agent
    hostname: node3
    volumes: ["node3:/var/lib/roost-agent", "tokens:/tokens:ro", *config]

volumes: { secret: {}, tokens: {}, roost1: {}, roost2: {}, roost3: {}, node1: {}, node2: {}, node3: {} }
