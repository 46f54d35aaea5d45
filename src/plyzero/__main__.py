"""`python -m plyzero` is the `plyzero` command."""

import sys

from plyzero.cli import main

sys.exit(main())
