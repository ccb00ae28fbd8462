# Tokens and addresses go in a Secret named footnote: see docs/operating.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: footnote
data:
  footnote.toml: |
    admins = ["admin@example.com"]

    [http]
    private_host = "0.0.0.0"
    private_port = 8081
    url = "https://footnote.internal.example.com"

    [qdrant]
    quantization = "scalar"

    [sources.wiki]
    type = "confluence"
    url = "https://example.atlassian.net/wiki"
    spaces = ["HR"]
    user = "bot@example.com"
    token_env = "CONFLUENCE_TOKEN"
