"""The driver's last collection from the pool, with a stand-in for Ray."""

from types import SimpleNamespace

import pytest
import ray

from rl_hw_opt.errors import RunError
from rl_hw_opt.learning.pool.actor import ActorLink, PoolActor
from rl_hw_opt.learning.training.fronts import FrontCollector
from rl_hw_opt.learning.training.run_folder import Storage


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (ray.exceptions.GetTimeoutError(), "gave no answer .* lack its last finds"),
        (ray.exceptions.ActorDiedError(), "The pool failed: ActorDiedError"),
        (None, "Cannot write .*pool.json"),
    ],
)
def test_a_failed_last_collection_ends_the_run_with_its_cause(
    error, message, tmp_path, monkeypatch
):
    def get(answer, timeout):
        if error:
            raise error
        return answer

    pool = PoolActor(tmp_path / "pool.json")
    (tmp_path / "pool.json").mkdir()  # Saving now fails, as on a full disk.
    methods = ("save", "news", "summary", "failure")
    actor = SimpleNamespace(**{n: SimpleNamespace(remote=getattr(pool, n)) for n in methods})
    monkeypatch.setattr(ray, "get", get)
    collector = FrontCollector(Storage(str(tmp_path), "run"))
    with pytest.raises(RunError, match=message), collector.collecting(ActorLink(actor)):
        pass
