# Two replicas behind a balancer, with PostgreSQL, Qdrant and Redis. See docs/operating.md.
# Beside this file: .env with POSTGRES_PASSWORD and the chat tokens, and config/footnote.toml.
services:
  footnote:
    build: ..
    image: footnote
    command: [serve, --replica]
    deploy:
      replicas: 2
    restart: unless-stopped
    stop_grace_period: 20s
    env_file: .env
    environment:
      DATABASE_URL: postgresql://footnote@postgres/footnote
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env} # Not in the address, where @ and / would break it.
      QDRANT_URL: http://qdrant:6333
      REDIS_URL: redis://redis
      no_proxy: qdrant,${NO_PROXY:-},${no_proxy:-}
      NO_PROXY: qdrant,${NO_PROXY:-},${no_proxy:-}
      FOOTNOTE_DATA_DIR: /home/footnote/store # Each replica's own, and safe to lose.
      FOOTNOTE_HTTP_PRIVATE_HOST: 0.0.0.0
    volumes:
      - ./config:/config:ro
      - models:/data
    depends_on:
      postgres:
        condition: service_healthy
      qdrant:
        condition: service_started
      redis:
        condition: service_started

  balancer:
    image: caddy:2-alpine
    restart: unless-stopped
    ports:
      - "127.0.0.1:8080:8080"
      - "127.0.0.1:8081:8081" # For `http.private_port = 8081`.
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: footnote
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "footnote"]
      interval: 3s
      retries: 20

  qdrant:
    image: qdrant/qdrant:v1.17.0
    restart: unless-stopped
    environment:
      QDRANT__TELEMETRY_DISABLED: "true"
    volumes:
      - qdrant:/qdrant/storage

  redis:
    image: redis:7-alpine
    restart: unless-stopped
    command: ["redis-server", "--save", "", "--maxmemory", "256mb", "--maxmemory-policy", "allkeys-lru"]

volumes:
  models:
  postgres:
  qdrant:
