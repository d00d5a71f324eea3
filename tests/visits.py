"""Visit numbers for synthetic people, since a service refuses a take that it has seen."""

import itertools
import os
import zlib

_visits = {}


def next_visit():
    """New each time, yet the same in every run of a test, whichever others ran before it."""
    test = os.environ.get("PYTEST_CURRENT_TEST", "")
    return next(_visits.setdefault(test, itertools.count(zlib.crc32(test.encode()))))
