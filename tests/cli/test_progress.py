from blindner_cli.progress import TimeLeft, show_progress


def test_the_time_left_follows_the_pace_since_the_work_first_moved():
    readings = [(0, 0), (1000, 10), (1001, 11), (1060, 20), (7000, 30), (7001, 999), (7002, 1000)]
    now = 0
    time_left = TimeLeft(lambda: now)
    said = []
    for now, done in readings:  # noqa: B007 (the clock reads it)
        said.append(time_left("encoding", done, 1000))
    assert said == ["", "", "", "about 1.6 h left", "about 80.8 h left", "under a minute left", ""]


def test_a_log_gets_a_line_when_a_piece_of_work_ends(capsys):
    with show_progress() as progress:
        for done in (0, 1000, 2000):
            progress("encoding", done, 2000)
    assert capsys.readouterr().err == "encoding: 2,000 of 2,000\n"
