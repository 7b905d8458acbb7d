from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest
from typer.testing import CliRunner

from hailmap.cli.app import app
from hailmap.errors import InputError
from hailmap.trial.log import Entry, LogWriter, log_files, read_log, read_log_counting
from hailmap.trial.log_removal import Removal, erase_driver, prune_log

MAY_28 = 1_716_854_400


def entry(driver="cab07", time=MAY_28, advice_id="a"):
    return Entry(advice_id, time, driver, None, "model", -24.0, 143.9)


def test_entries_come_back_in_order_of_time_from_one_private_file(tmp_path):
    log = LogWriter(folder := tmp_path / "log")
    assert read_log(folder).shape == (0, len(Entry._fields))
    entries = [entry('a"\n}', 32_000_000_000), entry(None, 0)._replace(wait_min=2.5)]
    log.append(entries)
    assert read_log(folder).rows() == entries[::-1]
    assert len(log_files(folder)) == 1
    assert {path.stat().st_mode & 0o077 for path in [folder, *folder.iterdir()]} == {0}


def test_a_cut_line_is_counted_and_spoils_no_other(tmp_path):
    log = LogWriter(tmp_path)
    log.append([entry("a"), entry("b")])
    (path,) = log_files(tmp_path)
    path.write_bytes(path.read_bytes()[:-20])
    log.append([entry("c")])
    table, damaged = read_log_counting(tmp_path)
    assert (table["driver"].to_list(), damaged) == (["a", "c"], 1)
    assert erase_driver(tmp_path, "b") == Removal(kept=2, damaged=1)
    assert b'"b"' not in path.read_bytes()


def test_erasing_loses_nothing_that_is_written_meanwhile(tmp_path):
    def write(name):
        log = LogWriter(tmp_path)
        for n in range(100):
            log.append([entry(name, advice_id=f"{name}{n}"), entry("007")])

    LogWriter(tmp_path)
    removed = 0
    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, name) for name in "ab"]
        while not all(writer.done() for writer in writers):
            removed += erase_driver(tmp_path, "7").removed
    removed += erase_driver(tmp_path, "7").removed
    table, damaged = read_log_counting(tmp_path)
    assert (removed, len(table), table["advice_id"].n_unique(), damaged) == (200, 200, 200, 0)
    assert log_files(tmp_path)[0].stat().st_mode & 0o077 == 0


def test_the_commands_prune_by_the_time_of_the_query_and_erase(tmp_path):
    def run(command, *options):
        return CliRunner().invoke(app, ["log", command, str(tmp_path), *options])

    LogWriter(tmp_path).append([entry("a", MAY_28 - 1), entry("b"), entry("c")])
    assert "either" in str(run("prune").exception)
    assert run("prune", "--before", "2024-05-28").stdout == "Answers removed: 1. Kept: 2.\n"
    assert run("erase", "--driver", "c").exit_code == 0
    assert read_log(tmp_path)["driver"].to_list() == ["b"]
    assert run("prune", "--keep-days", "30").exit_code == 0
    assert log_files(tmp_path) == []


def test_a_folder_that_is_no_log_is_refused_and_left_alone(tmp_path):
    with pytest.raises(InputError, match="holds no log"):
        prune_log(tmp_path, date(2024, 5, 28))
    assert list(tmp_path.iterdir()) == []
