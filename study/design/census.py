"""The part of a study with no sample that people have labelled throughout."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def earlier_census(answers: pd.DataFrame, labelled: NDArray[np.bool_]) -> NDArray[np.bool_] | None:
    """The answers that were all labelled before others came that are not; None if there are none.

    They stay the population, as the answers of a sample's frame do, and the others await a wave.
    """
    inside, arrival = answers["in_frame"].to_numpy(), answers["labels_before"].to_numpy()
    if not (lacking := inside & ~labelled).any():
        return None
    earlier = inside & (arrival < arrival[lacking].min())
    return earlier if earlier.any() else None
