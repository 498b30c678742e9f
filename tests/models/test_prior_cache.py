import numpy as np
import pytest

from facesim.models.inverse import prior


@pytest.mark.parametrize("changed", ["facesim.faces", "facesim.renderers", "facesim.compute"])
def test_the_prior_is_learnt_again_when_what_draws_its_heads_changes(
    monkeypatch, tmp_path, changed
):
    monkeypatch.setenv("FACESIM_CACHE", str(tmp_path))

    def kept(value):
        return prior.learnt_once("test", __file__, lambda: {"value": np.array(value)})["value"]

    monkeypatch.setattr(prior, "package_digest", lambda *packages: False)
    assert [kept(1), kept(2)] == [1, 1]
    monkeypatch.setattr(prior, "package_digest", lambda *packages: changed in packages)
    assert kept(3) == 3
