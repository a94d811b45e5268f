import sys

from geomops._tools.cli import main

sys.exit(main())
