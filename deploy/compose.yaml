# A cluster of three nodes to try on one machine, at http://localhost:8081, 8082 and 8083. It has not been run by a
# Docker engine. docs/cluster.md says what a public one needs besides: TLS, a balancer, and credentials for NATS.
#
#   docker compose -f deploy/compose.yaml up --build

name: sotto

x-node: &node
  build: ..
  image: sotto
  init: true
  restart: on-failure
  stop_grace_period: 30s
  depends_on: [nats]
  environment:
    SOTTO_NATS: nats://nats:4222
    # Browsers reach the nodes' UDP ports through the published ones.
    SOTTO_PUBLIC_ADDRESS: 127.0.0.1

services:
  nats:
    image: nats:2.10-alpine
    command: [--config, /etc/nats/sotto.conf]
    restart: on-failure
    volumes: [./nats.conf:/etc/nats/sotto.conf:ro, nats:/var/lib/nats]
  one:
    <<: *node
    command: [serve, --port, "8081", --node-name, one]
    ports: [127.0.0.1:8081:8081/tcp, 127.0.0.1:8081:8081/udp]
    volumes: [one:/var/lib/sotto]
  two:
    <<: *node
    command: [serve, --port, "8082", --node-name, two]
    ports: [127.0.0.1:8082:8082/tcp, 127.0.0.1:8082:8082/udp]
    volumes: [two:/var/lib/sotto]
  three:
    <<: *node
    command: [serve, --port, "8083", --node-name, three]
    ports: [127.0.0.1:8083:8083/tcp, 127.0.0.1:8083:8083/udp]
    volumes: [three:/var/lib/sotto]

volumes:
  nats:
  one:
  two:
  three:
