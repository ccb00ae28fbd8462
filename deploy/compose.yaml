# Two replicas with PostgreSQL, Qdrant and Redis. See docs/operating.md.
# Beside this file: .env with POSTGRES_PASSWORD and the chat tokens, and config/footnote.toml.
services:
  footnote:
    build: ..
    image: footnote
    deploy:
      replicas: 2
    restart: unless-stopped
    stop_grace_period: 20s
    env_file: .env
    environment:
      DATABASE_URL: postgresql://footnote:${POSTGRES_PASSWORD:?set it in .env}@postgres/footnote
      QDRANT_URL: http://qdrant:6333
      REDIS_URL: redis://redis
      FOOTNOTE_DATA_DIR: /home/footnote/store # Each replica's own, and safe to lose.
    ports:
      - "127.0.0.1:8080-8081:8080"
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
