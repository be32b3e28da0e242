name: ridgeserve

x-common: &common
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes:
    - data:/data

services:
  api:
    <<: *common
    command: [serve, --no-worker]
    ports:
      - "127.0.0.1:8000:8000"

  worker:
    <<: *common
    command: [worker]
    # The image's check asks the HTTP port, which a worker does not have.
    healthcheck:
      disable: true

volumes:
  data:
