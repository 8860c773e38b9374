"""Python runs this before any benchmark, so none of them can start outside tools/isolated."""

from tests.support.isolation import require_isolation

require_isolation()
