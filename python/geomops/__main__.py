import sys

from geomops._cli import main

sys.exit(main())
