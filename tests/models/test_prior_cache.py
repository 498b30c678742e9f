import numpy as np
import pytest

from facesim.faces.meshes import remembering
from facesim.models.inverse import prior


@pytest.mark.parametrize("changed", ["facesim.faces", "facesim.renderers", "facesim.compute"])
def test_the_prior_is_learnt_again_when_what_draws_its_heads_changes(
    monkeypatch, tmp_path, changed
):
    monkeypatch.setenv("FACESIM_CACHE", str(tmp_path))

    def kept(value):
        return prior.kept_on_disk("test", lambda: {"value": np.array(value)})["value"]

    def digests_are(function):
        for module in prior, remembering:
            monkeypatch.setattr(module, "package_digest", function)

    digests_are(lambda *packages: False)
    assert [kept(1), kept(2)] == [1, 1]
    digests_are(lambda *packages: changed in packages)
    assert kept(3) == 3
