# Throwaway servers for `npm test`, on a machine that has no Postgres or Redis and cannot install them.
services:
  postgres:
    image: postgres:15-alpine
    command: postgres -c fsync=off -c max_connections=300
    environment:
      POSTGRES_HOST_AUTH_METHOD: trust
    ports: ["127.0.0.1::5432"]
    tmpfs: /var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the image's first, temporary server answers on its socket only.
      test: pg_isready -h 127.0.0.1 -U postgres
      interval: 1s
      retries: 60
  redis:
    image: redis:7-alpine
    command: ["redis-server", "--save", ""]
    ports: ["127.0.0.1::6379"]
    healthcheck:
      test: redis-cli ping
      interval: 1s
      retries: 60
