# docker compose up                       Fitline on SQLite, at http://127.0.0.1:8000/docs
# docker compose --profile postgres up    also two replicas that share PostgreSQL, on ports 8001 and 8002
# docker compose --profile cluster up     also one on port 8003 that fits the Parquet files in ./tables on two workers

x-environment: &environment
  # Safe only because the ports are published on loopback. Before widening them, set FITLINE_API_KEYS.
  FITLINE_ALLOW_ANONYMOUS: "true"
  FITLINE_ALLOWED_HOSTS: coordinator,fitline,replica1,replica2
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

x-tables: &tables "${FITLINE_TABLES:-./tables}:/tables:ro"

# Each is passed on only if it is set.
x-s3: &s3
  AWS_ACCESS_KEY_ID:
  AWS_ENDPOINT_URL:
  AWS_REGION:
  AWS_SECRET_ACCESS_KEY:
  AWS_SESSION_TOKEN:

# Workers run whatever they are sent, so they are on a network of their own, and publish no port.
x-dask: &dask
  <<: *fitline
  profiles: [cluster]
  networks: [cluster]
  healthcheck:
    disable: true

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

  coordinator:
    <<: *fitline
    profiles: [cluster]
    ports: ["127.0.0.1:8003:8000"]
    networks: [default, cluster]
    environment:
      <<: [*environment, *s3]
      FITLINE_DASK_SCHEDULER: tcp://scheduler:8786
      FITLINE_DATA_ROOTS: ${FITLINE_DATA_ROOTS:-}
    # With keys, no one may read the tables until FITLINE_DATA_ROOTS names who, as in etl=file:///tables.
    command:
      - sh
      - -c
      - '[ -n "$$FITLINE_API_KEYS$$FITLINE_DATA_ROOTS" ] || export FITLINE_DATA_ROOTS=file:///tables; exec fitline --host 0.0.0.0'
    volumes: ["coordinator:/data", *tables]
    depends_on: [scheduler]

  scheduler:
    <<: *dask
    command: dask scheduler --no-dashboard --dashboard-address 127.0.0.1:8787

  worker:
    <<: *dask
    # Dask's default would give each worker only one core's share of the memory.
    command: >
      dask worker tcp://scheduler:8786 --nthreads 1 --memory-limit ${FITLINE_WORKER_MEMORY:-0.4}
      --no-dashboard --dashboard-address 127.0.0.1:0
    environment: *s3
    volumes: [*tables]
    depends_on: [scheduler]
    deploy:
      replicas: 2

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

networks:
  cluster:

volumes:
  coordinator:
  models:
  postgres:
