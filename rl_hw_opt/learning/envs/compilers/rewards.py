"""The rewards for one function's size and run time."""

from rl_hw_opt.compilers.gcc.program import Usage


def fall(before: float, after: float) -> float:
    """The fraction of `before` that is gone, or 0 if there was nothing."""
    return (before - after) / before if before else 0.0


def size_runtime(previous: Usage, now: Usage, runtime_weight: float) -> float:
    if previous.runtime_percent < 1 and now.runtime_percent < 1:
        runtime = 0.0
    elif previous.runtime_sec == 0:
        runtime = 1.0
    else:
        runtime = fall(previous.runtime_sec, now.runtime_sec)
    return fall(previous.size, now.size) + (runtime_weight * runtime if runtime > 0 else runtime)


def ga_reward(base: Usage, now: Usage) -> float:
    if now.size == 0:
        return 0.0
    size = fall(base.size, now.size)
    if size < 0 or (base.runtime_percent < 0.5 and now.runtime_percent < 0.5):
        return size
    return size + 2 * min(fall(base.runtime_sec, now.runtime_sec), 0)
