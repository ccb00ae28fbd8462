FROM python:3.11-slim

RUN apt-get update \
    && apt-get install -y --no-install-recommends git openssh-client \
    && rm -r /var/lib/apt/lists

COPY pyproject.toml constraints.txt README.md LICENSE /src/
COPY bot /src/bot
COPY ingest /src/ingest
COPY knowledge /src/knowledge
RUN pip install --no-cache-dir --constraint /src/constraints.txt "/src[drive,ocr,postgres,sharepoint,teams]" \
    && rm -r /src \
    && useradd --uid 10001 --create-home footnote \
    && install -d -o footnote /data

# Mount footnote.toml and the pages at /config. The catalog, index and models go to /data.
ENV FOOTNOTE_CONFIG=/config/footnote.toml \
    FOOTNOTE_DATA_DIR=/data/store \
    FOOTNOTE_HTTP_HOST=0.0.0.0 \
    FOOTNOTE_HTTP_PORT=8080 \
    FOOTNOTE_LOG_FORMAT=json \
    XDG_CACHE_HOME=/data/cache
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --start-period=30s --timeout=5s CMD ["python", "-c", \
    "import os, http.client as h; c = h.HTTPConnection('127.0.0.1', int(os.environ['FOOTNOTE_HTTP_PORT']), 3); c.request('GET', '/healthz'); assert c.getresponse().status == 200"]
ENTRYPOINT ["footnote"]
CMD ["serve"]
