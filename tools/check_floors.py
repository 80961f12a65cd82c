"""Fails unless each of Redrive's dependencies is installed at its floor.

A test tool or another dependency can lift one, and that floor would then go untested.
"""

import sys
from importlib.metadata import requires, version

from packaging.requirements import Requirement
from packaging.version import Version

lifted = [
    f"{each} is at {version(each.name)}"
    for each in map(Requirement, requires("redrive") or ())
    if Version(version(each.name)) not in {Version(bound.version) for bound in each.specifier}
]
if lifted:
    sys.exit("Not at its floor: " + "; ".join(lifted))
