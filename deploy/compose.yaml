# Carnet on PostgreSQL, behind Caddy for TLS. Set CARNET_NAME to a host name that points at this
# machine, and POSTGRES_PASSWORD, in the environment or in deploy/.env. Then:
#   docker compose up --detach
#   docker compose exec carnet carnet token create laptop --role agent
name: carnet

services:
  carnet:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [serve, --host, 0.0.0.0, --name, "${CARNET_NAME:?}"]
    environment:
      CARNET_DATABASE: postgresql://carnet@database/carnet
      PGPASSWORD: ${POSTGRES_PASSWORD:?}
    depends_on:
      database:
        condition: service_healthy
    restart: unless-stopped

  database:
    image: pgvector/pgvector:pg17
    environment:
      POSTGRES_USER: carnet
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=carnet]
      interval: 5s
    volumes:
      - database:/var/lib/postgresql/data
    restart: unless-stopped

  proxy:
    image: caddy:2
    command: [caddy, reverse-proxy, --from, "${CARNET_NAME:?}", --to, "carnet:8765"]
    ports: ["80:80", "443:443"]
    volumes:
      - certificates:/data
    restart: unless-stopped

volumes:
  database:
  certificates:
