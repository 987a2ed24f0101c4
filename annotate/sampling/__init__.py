"""A study's sample: freeze a frame, draw both arms, top them up."""

from annotate.sampling.drawing import (
    declare_sample,
    draw_sample,
    extend_sample,
    top_up_sample,
    unseal_holdout,
)

__all__ = ["declare_sample", "draw_sample", "extend_sample", "top_up_sample", "unseal_holdout"]
