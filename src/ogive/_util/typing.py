"""Type aliases."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
RandomState = int | np.random.RandomState | np.random.Generator | None
