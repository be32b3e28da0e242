# One machine, one volume:               docker compose up -d
# Replicas on PostgreSQL and an S3 store: see docs/deployment.md, as they need passwords in .env.
name: ridgeserve

x-ridgeserve: &ridgeserve
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

# `${NAME:?}` would demand the passwords of those who never use the profile. Each server refuses an empty one instead.
x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: ridgeserve
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:-}

x-shared-store: &shared-store
  <<: *s3-keys
  RIDGESERVE_DATABASE: postgresql://ridgeserve@postgres/ridgeserve
  PGPASSWORD: ${POSTGRES_PASSWORD:-}
  RIDGESERVE_BLOBS: s3://ridgeserve/store
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_DEFAULT_REGION: us-east-1
  AWS_EC2_METADATA_DISABLED: "true"

x-shared: &shared
  <<: *ridgeserve
  profiles: [shared]
  depends_on:
    postgres: {condition: service_healthy}
    s3: {condition: service_healthy}

services:
  api:
    <<: *ridgeserve
    command: [serve, --no-worker]
    environment:
      RIDGESERVE_ADMIN_KEY: ${RIDGESERVE_ADMIN_KEY:-}
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["data:/data"]

  worker:
    <<: *ridgeserve
    command: [worker]
    # The image's check asks the HTTP port, which a worker does not have.
    healthcheck: {disable: true}
    volumes: ["data:/data"]

  shared-api:
    <<: *shared
    command: [serve, --no-worker]
    deploy: {replicas: 2}
    environment:
      <<: *shared-store
      RIDGESERVE_ADMIN_KEY: ${RIDGESERVE_ADMIN_KEY:-}
    # Each replica takes a free port of the range.
    ports: ["127.0.0.1:8001-8008:8000"]

  shared-worker:
    <<: *shared
    command: [worker]
    deploy: {replicas: 2}
    environment: *shared-store
    healthcheck: {disable: true}

  postgres:
    image: postgres:18
    profiles: [shared]
    restart: unless-stopped
    environment:
      POSTGRES_USER: ridgeserve
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    healthcheck:
      # Over TCP, which the temporary server of the first start does not listen on.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=ridgeserve]
      interval: 5s
      start_period: 60s
    volumes: ["postgres:/var/lib/postgresql"]

  s3:
    image: chrislusf/seaweedfs:4.18
    profiles: [shared]
    restart: unless-stopped
    init: true
    environment: *s3-keys
    entrypoint: [sh, -c]
    # Without a secret SeaweedFS would let anyone in. Its master, volume and filer ports ask for none, so they stay on
    # the container's loopback. The first write makes the bucket.
    command:
      - >-
        : "$${AWS_SECRET_ACCESS_KEY:?set S3_SECRET_KEY in .env}" &&
        exec weed server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false
        -master.volumeSizeLimitMB=1024 -volume.max=0 -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 5s
      start_period: 60s
    volumes: ["s3:/data"]

volumes:
  data:
  postgres:
  s3:
