# The role's Molecule scenarios, and the Debian packages that their systemd guests need.
PACKAGES := mmdebstrap debian-archive-keyring systemd-container openssh-client iproute2 haproxy
SCENARIOS := $(patsubst molecule/%/molecule.yml,molecule-%,$(wildcard molecule/*/molecule.yml))
SUITES := bullseye bookworm trixie

.PHONY: packages roots molecule $(SCENARIOS)
setup: roots

# Debian starts what it installs, but not with SYSTEMD_OFFLINE. The tests run an HAProxy of their own.
packages:
	@[ "$$(id -u)" = 0 ] && command -v apt-get > /dev/null || exit 0; \
	missing=$$(for name in $(PACKAGES); do dpkg -s $$name 2> /dev/null | grep -q 'ok installed' || echo $$name; done); \
	[ -n "$$missing" ] || exit 0; \
	export DEBIAN_FRONTEND=noninteractive SYSTEMD_OFFLINE=1; \
	apt-get -qq update && apt-get -qq install --no-install-recommends $$missing && \
	case $$missing in *haproxy*) systemctl --quiet disable haproxy;; esac

# Tests have no network, so the guests' root file systems are built beforehand.
roots: packages
	@! tools/testhost usable 2> /dev/null || printf '%s\n' $(SUITES) | xargs -P 0 -n 1 tools/testhost-root > /dev/null

molecule: setup
	@if why=$$(tools/testhost usable 2>&1); then \
		$(MAKE) --no-print-directory --jobs --keep-going --output-sync --old-file=setup $(SCENARIOS); \
	else \
		echo "Left out: the Molecule scenarios on systemd guests, because $$why." >&2; [ -z "$$CI" ]; \
	fi

# Molecule folds lines at the terminal's width, which would part a failed test's name from its reason.
$(SCENARIOS): molecule-%: setup
	COLUMNS=400 $(RUN) molecule test --scenario-name $*
