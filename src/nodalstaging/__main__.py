import sys

from nodalstaging.cli.main import main

sys.exit(main())
