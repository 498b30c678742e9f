import io

import pytest

from facesim.cli import main


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("camera.sise=32", "Did you mean size?"),
        ("+camera.sise=32", "Did you mean size?"),
        ("camra.size=32", "Did you mean camera?"),
        ("split=frontl", "Did you mean frontal?"),
        ("models=[cone,eigenface]", "Did you mean eigenfaces?"),
        ("models=[]", "models is empty"),
        ("models=cone,subspace", "models=[…]"),
        ("models=[cone] models.eigenfaces.components=3", "eigenfaces is not in models"),
        ("models.eigenfaces.component=3", "Did you mean components?"),
        ("camera.size=big", "camera.size=big is not allowed"),
        ("camera.size=[1", "check its syntax"),
        ("camera.size", "write key=value"),
        ("camera.size=${nothing}", "nothing"),
        ("seed=", "seed"),
        ("seed.x=1", "seed"),
        ("choices.split=extreme", "choices is not a key"),
        ("faces=meshes", "faces.path is needed"),
        ("faces=yaleb faces.path=nowhere", "nowhere does not exist"),
        ("faces.path=heads", "belongs to faces="),
        ("faces.count=1", "at least 2 faces"),
        ("split.train=[[0,0]]", "split=list"),
        ("split=list", "split.train"),
        ("split=list split.train=[[7,7]]", "(7, 7)"),
        ("seed=0,1", "add -m"),
        ("-m seed=0,0", "a value twice"),
        ("-m jobs=1,2", "jobs cannot be swept"),
        ("-m seed=interval(0,1)", "cannot be swept"),
        ("-m seed=range(0,99999999)", "jobs at most"),
        ("-m split=frontal,frontl", "Did you mean frontal?"),
        ("-m split=frontal lights=harvard,sphere", "With lights=sphere"),
        ("hydra/launcher=jobib", "Did you mean joblib?"),
        ("hydra.launcher.timeout_min=5", "not a key of the default launcher"),
        ("hydra.run.dir=here", "out="),
        ("faces.count=100000 camera.size=2048", "of memory"),
        ("faces.count=50000 camera.size=8 models=[cone] task.scores=true", "task.scores=false"),
        ("--config-dir nowhere", "nowhere does not exist"),
    ],
)
def test_a_mistake_is_named_before_any_work(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("facesim.jobs.launch.run_job", lambda *_: pytest.fail("work began"))
    assert main(["run", *arguments.split()]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert not any(tmp_path.iterdir())


def test_info_ends_quietly_when_the_pager_closes(monkeypatch, capsys):
    class Closed(io.StringIO):
        def write(self, text):
            raise BrokenPipeError

    monkeypatch.setattr("sys.stdout", Closed())
    assert main(["run", "--info", "searchpath"]) == 141
    assert not capsys.readouterr().err
