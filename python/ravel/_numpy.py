from typing import Any

import numpy as np


def read_only(data: Any) -> np.ndarray:
    view = np.asarray(data).view()
    view.flags.writeable = False
    return view
