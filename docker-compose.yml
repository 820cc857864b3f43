# Temporal on PostgreSQL, its web UI, a takeback worker and the console. See docs/deployment.md.
name: takeback

x-admin-job: &admin-job
  image: temporalio/admin-tools:1.31.0
  restart: on-failure:5
  entrypoint: [/bin/sh]
  volumes:
    - ./deploy:/deploy:ro

services:
  postgres:
    image: postgres:16.11-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: &password ${POSTGRES_PASSWORD:-temporal}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that sets up a new database listens only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, temporal]
      interval: 3s
      retries: 40

  schema:
    <<: *admin-job
    command: [/deploy/schema.sh]
    environment:
      SQL_PASSWORD: *password
    depends_on:
      postgres: { condition: service_healthy }

  temporal:
    image: temporalio/server:1.31.0
    restart: unless-stopped
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: *password
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /deploy/dynamic-config.yaml
    volumes:
      - ./deploy:/deploy:ro
    ports:
      - 127.0.0.1:7233:7233
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, '7233']
      interval: 3s
      retries: 40
    depends_on:
      schema: { condition: service_completed_successfully }

  namespace:
    <<: *admin-job
    command: [/deploy/namespace.sh]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    depends_on:
      temporal: { condition: service_healthy }

  ui:
    image: temporalio/ui:2.49.1
    restart: unless-stopped
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      # The UI is served over plain HTTP, where some browsers drop a secure cookie, and signals then fail.
      TEMPORAL_CSRF_COOKIE_INSECURE: 'true'
    ports:
      - 127.0.0.1:8233:8080
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, 'http://127.0.0.1:8080/']
      interval: 5s
      retries: 20
    depends_on:
      temporal: { condition: service_healthy }

  worker:
    build: .
    restart: unless-stopped
    init: true
    command: [takeback, worker, --config, deploy/takeback.config.js, --monitor-port, '9464', --monitor-host, 0.0.0.0]
    # Longer than the worker's own grace, so that a running call is never cut off.
    stop_grace_period: 3m
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      # Links lead to the console, and to the Temporal UI that it serves.
      TAKEBACK_CONSOLE_URL: &console http://127.0.0.1:7255
      TAKEBACK_UI_URL: *console
      TAKEBACK_ENCRYPTION_KEYS: &keys ${TAKEBACK_ENCRYPTION_KEYS:-}
    volumes:
      - notes:/data
    ports:
      - 127.0.0.1:9464:9464
    healthcheck:
      test: [CMD, node, -e, "fetch('http://127.0.0.1:9464/health').then(({ ok }) => process.exit(ok ? 0 : 1))"]
      interval: 15s
      timeout: 10s
      start_period: 30s
    depends_on:
      namespace: { condition: service_completed_successfully }

  # The front door: `docker compose logs console` has the links, which hold the token.
  console:
    build: .
    restart: unless-stopped
    init: true
    command:
      [
        takeback,
        console,
        --config,
        deploy/takeback.config.js,
        --host,
        0.0.0.0,
        --port,
        '7255',
        --temporal-ui,
        'http://ui:8080',
      ]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TAKEBACK_UI_URL: *console
      TAKEBACK_ENCRYPTION_KEYS: *keys
      # Without one, each start makes a new token.
      TAKEBACK_CONSOLE_TOKEN: ${TAKEBACK_CONSOLE_TOKEN:-}
    volumes:
      # The worker's blob store, for large values.
      - notes:/data
    ports:
      - 127.0.0.1:7255:7255
    healthcheck:
      test: [CMD, node, -e, "fetch('http://127.0.0.1:7255/').then(({ ok }) => process.exit(ok ? 0 : 1))"]
      interval: 15s
      timeout: 10s
      start_period: 30s
    depends_on:
      namespace: { condition: service_completed_successfully }
      ui: { condition: service_healthy }

volumes:
  postgres:
  notes:
