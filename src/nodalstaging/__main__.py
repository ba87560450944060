import sys

from nodalstaging.cli import main

sys.exit(main())
