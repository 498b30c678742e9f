from facesim.jobs import progress


def test_a_log_gets_a_line_now_and_then(monkeypatch, capsys):
    now = [0.0]
    monkeypatch.setattr(progress, "monotonic", lambda: now[0])
    with progress.Progress(jobs=3, done=1) as shown:
        for _ in range(2):
            for _ in range(1000):
                now[0] += 1
                shown.advance(1 / 1000)
            shown.finish_job()
    lines = capsys.readouterr().err.splitlines()
    assert lines[0].startswith("1/3 jobs: 34% in 00:10, about 33:")
    assert lines[-1].startswith("2/3 jobs: 9")
    assert 15 < len(lines) < 30


def test_a_short_run_leaves_a_log_empty(capsys, monkeypatch):
    monkeypatch.setattr(progress, "monotonic", lambda: 0.0)
    with progress.Progress(jobs=1, done=0) as shown:
        shown.advance(0.5)
        shown.finish_job()
    assert not capsys.readouterr().err
