from loanforest.lending import progress


def test_a_log_gets_whole_lines_and_no_cursor_moves(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_shown", True)
    monkeypatch.setattr(progress, "LOG_SECONDS", 0)
    with progress.bar("Outer", 2) as outer, progress.bar("Inner", 4) as inner:
        outer.update()
        progress.say("A remark")
        inner.update()
    log = capsys.readouterr().err
    assert not {"\r", "\x1b"} & set(log)
    assert [line.split("|")[0] for line in log.splitlines()[-3:]] == ["Outer:  50%", "A remark", "Inner:  25%"]
