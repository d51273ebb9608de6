# docker compose up                       Fitline on SQLite, at http://127.0.0.1:8000/docs
# docker compose --profile postgres up    also two replicas that share PostgreSQL, on ports 8001 and 8002

x-environment: &environment
  # Safe only because the ports are published on loopback. Before widening them, set FITLINE_API_KEYS.
  FITLINE_ALLOW_ANONYMOUS: "true"
  FITLINE_ALLOWED_HOSTS: fitline,replica1,replica2
  FITLINE_API_KEYS: ${FITLINE_API_KEYS:-}

x-fitline: &fitline
  build: .
  restart: unless-stopped
  stop_grace_period: 1m

x-replica: &replica
  <<: *fitline
  profiles: [postgres]
  environment:
    <<: *environment
    FITLINE_DATABASE_URL: postgresql://fitline@postgres/fitline
    # Apart from the URL, where characters such as @ would need escaping.
    PGPASSWORD: ${POSTGRES_PASSWORD:-fitline}
  depends_on:
    postgres:
      condition: service_healthy

services:
  fitline:
    <<: *fitline
    ports: ["127.0.0.1:8000:8000"]
    environment: *environment
    volumes: ["models:/data"]

  replica1:
    <<: *replica
    ports: ["127.0.0.1:8001:8000"]

  replica2:
    <<: *replica
    ports: ["127.0.0.1:8002:8000"]

  postgres:
    image: postgres:17
    profiles: [postgres]
    restart: unless-stopped
    environment:
      POSTGRES_USER: fitline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-fitline}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: ["CMD", "pg_isready", "--username=fitline", "--host=127.0.0.1"]
      interval: 2s
      retries: 30

volumes:
  models:
  postgres:
