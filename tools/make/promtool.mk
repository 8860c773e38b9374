# promtool comes out of Debian's package, unpacked so that no Prometheus server is installed.
setup: .tools/promtool/usr/bin/promtool

.tools/promtool/usr/bin/promtool:
	@mkdir -p .tools/promtool
	@cd .tools/promtool && { [ "$$(id -u)" != 0 ] || apt-get -qq update || true; } && \
	  { apt-get -qq download promtool 2>/dev/null || apt-get -qq download prometheus; } && \
	  dpkg-deb -x prom*.deb . && rm prom*.deb || echo "Left out: promtool, which comes from Debian's packages."
