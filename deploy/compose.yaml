# One machine. The models run in the server's process. See docs/deployment.md.
name: altquery

x-cluster: &cluster
  ALTQUERY_INDEX: ${ALTQUERY_INDEX:?Name the index to search}
  ALTQUERY_OPENSEARCH: ${ALTQUERY_OPENSEARCH:-http://opensearch:9200}
  ALTQUERY_OPENSEARCH_USER: ${ALTQUERY_OPENSEARCH_USER:-}
  ALTQUERY_OPENSEARCH_PASSWORD: ${ALTQUERY_OPENSEARCH_PASSWORD:-}

x-confined: &confined
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  server:
    <<: *confined
    image: altquery-server:0.1.0
    build: { context: .., dockerfile: deploy/server.Dockerfile }
    command: [serve, /store/current]
    environment:
      <<: *cluster
      ALTQUERY_HOST: 0.0.0.0
      ALTQUERY_HTTP_PORT: "8080"
      ALTQUERY_METRICS_PORT: "9090"
      ALTQUERY_TOKENS: /run/secrets/tokens
      ALTQUERY_WORKERS: ${ALTQUERY_WORKERS:-1}
    # On loopback, as there is no TLS here.
    ports: ["127.0.0.1:50051:50051", "127.0.0.1:8080:8080", "127.0.0.1:9090:9090"]
    secrets: [tokens]
    volumes: ["store:/store:ro"]
    read_only: true
    tmpfs: [/tmp]
    healthcheck:
      test: [CMD, python3, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:9090/readyz')"]
      interval: 10s
      timeout: 5s
      start_period: 2m
    restart: unless-stopped

  trainer:
    <<: *confined
    profiles: [jobs]
    image: altquery-trainer:0.1.0
    build: { context: .., dockerfile: deploy/trainer.Dockerfile }
    command: [retrain, /store]
    environment:
      <<: *cluster
      ALTQUERY_LOG: /logs
    volumes: ["store:/store", "./logs:/logs:ro"]

  # For trials only: it has no authentication.
  opensearch:
    <<: *confined
    profiles: [trial]
    image: opensearchproject/opensearch:3.5.0
    environment:
      discovery.type: single-node
      DISABLE_INSTALL_DEMO_CONFIG: "true"
      DISABLE_SECURITY_PLUGIN: "true"
      OPENSEARCH_JAVA_OPTS: -Xms1g -Xmx1g
    ports: ["127.0.0.1:9200:9200"]
    volumes: ["opensearch:/usr/share/opensearch/data"]
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:9200/_cluster/health"]
      interval: 10s
      start_period: 2m
    restart: unless-stopped

secrets:
  tokens: { file: ./tokens.toml }

volumes:
  store:
  opensearch:
