#!/bin/sh
# Install the real servers that the tests start. Only root can; anyone else is told how.
set -eu

missing=""
command -v redis-server >/dev/null || missing="$missing redis-server"
command -v chromium >/dev/null || missing="$missing chromium fonts-dejavu-core"
ls /usr/lib/postgresql/*/bin/postgres >/dev/null 2>&1 || missing="$missing postgresql"
command -v strace >/dev/null || missing="$missing strace"
command -v mitmdump >/dev/null || missing="$missing mitmproxy"
command -v caddy >/dev/null || missing="$missing caddy"
command -v docker-compose >/dev/null || missing="$missing docker-compose"
command -v git >/dev/null || missing="$missing git"
[ -d /usr/share/mediawiki ] && command -v php >/dev/null && php -m | grep -q sqlite3 ||
    missing="$missing mediawiki php-cli php-sqlite3"
[ -d /usr/share/dokuwiki ] || missing="$missing dokuwiki php-cli php-xml"
command -v npm >/dev/null || missing="$missing npm"

if [ -z "$missing" ]; then
    :
elif [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
    apt-get update -qq
    # shellcheck disable=SC2086
    DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing >/dev/null
else
    echo "Some tests will be skipped. To run them: sudo apt-get install$missing" >&2
fi

if command -v npm >/dev/null && [ ! -d tests/node_modules/oidc-provider ]; then
    npm install --silent --no-save --no-package-lock --no-audit --ignore-scripts --prefix tests oidc-provider@8.8
fi
