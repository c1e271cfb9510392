"""The likelihood ratio (Levine and Drasgow 1988) of the mixture's aberrant classes to its fitting one."""

from personfit.scoring.batch import Batch, Fields
from personfit.statistics.statistic import Statistic


def lr(batch: Batch) -> Fields:
    if batch.rough:
        return {"lr": batch.scorer.detector.rough_lr(batch.answers)}
    found = batch.scorer.detector.detect(batch.answers)
    field = batch.scorer.instrument.field
    return {
        "lr": found.lr,
        "p_aberrant": found.p_aberrant,
        "behaviour": found.behaviour,
        **{field("theta_robust", scale): traits for scale, traits in enumerate(found.traits)},
    }


LR = Statistic(lr, misfit="high", weighs_trait=True)
