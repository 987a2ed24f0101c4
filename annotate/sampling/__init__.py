"""The two-arm sample: a uniform arm and one that is stratified by ROUGE and the judge."""

from annotate.sampling.allocation import Strata, select
from annotate.sampling.drawing import declare_sample, draw_sample, top_up_sample, unseal_holdout

__all__ = ["Strata", "declare_sample", "draw_sample", "select", "top_up_sample", "unseal_holdout"]
