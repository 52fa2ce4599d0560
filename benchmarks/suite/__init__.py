"""The asv suite: time, peak memory and accuracy of each feature."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2]))  # asv imports this folder as a top-level package
