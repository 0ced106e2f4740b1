"""``python -m icsl_plugin.cli`` is the ``icsl`` command."""

import sys

from . import main

if __name__ == "__main__":
    sys.exit(main())
