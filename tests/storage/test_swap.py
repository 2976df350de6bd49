"""Saves that are killed, that fail, or that meet another save or a reader."""

import errno
import itertools
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from unittest.mock import Mock

import pytest
from markets import prices
from pyarrow import parquet

import mtportfolio
from mtportfolio.storage import folder as folders
from mtportfolio.storage.folder import choose, writing
from mtportfolio.storage.swap import read_whole


def files_of(label):
    names = ("summary.json", "wealth.csv", "data/table", f"data/{label}", f"{label}.csv")
    return dict.fromkeys(names, label)


def save(folder, label, meanwhile=lambda: None):
    with writing(choose(folder, "")) as draft:
        (draft / "data").mkdir()
        for name, text in files_of(label).items():
            (draft / name).write_text(text)
        meanwhile()


def visible(folder):
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*")}
    return {name: p.read_text() for name, p in files.items() if name[0] != "." and p.is_file()}


def opened(folder):
    return read_whole(folder, lambda: visible(folder))


def states_during(action, folder, copies):
    """A copy of the folder before each rename or removal: what a kill there would leave."""
    states = []

    def copying(call):
        def step(*arguments, **keywords):
            states.append(shutil.copytree(folder, copies / str(len(states))))
            return call(*arguments, **keywords)

        return step

    with pytest.MonkeyPatch.context() as patch:
        for name in ("rename", "unlink", "rmdir"):
            patch.setattr(os, name, copying(getattr(os, name)))
        action()
    return states


def test_a_kill_at_any_step_leaves_a_whole_run_and_the_rerun_is_accepted(tmp_path):
    run, labels = tmp_path / "run", []
    save(run, "old")
    for state in states_during(lambda: save(run, "new"), run, tmp_path / "killed"):
        if (state / "summary.json").exists():
            assert visible(state) in (files_of("old"), files_of("new"))
        rerun = shutil.copytree(state, tmp_path / "rerun" / state.name)
        save(rerun, "next")
        assert visible(rerun) == files_of("next")
        assert [path.name for path in rerun.glob(".*")] == [".mtportfolio.json"]
        twice = states_during(lambda s=state: opened(s), state, tmp_path / "twice" / state.name)
        labels.append((state / "summary.json").read_text())
        assert all(opened(again) == files_of(labels[-1]) for again in (state, *twice))
    assert [label for label, _ in itertools.groupby(labels)] == ["old", "new"]


def test_a_rename_that_fails_leaves_a_whole_run(tmp_path, monkeypatch):
    rename, labels = os.rename, set()
    for failing in range(11):
        save(tmp_path, "old")
        steps = itertools.count(-failing)

        def full(source, target, steps=steps):
            if next(steps) == 0:
                raise OSError(errno.ENOSPC, "No space left on device")
            rename(source, target)

        with monkeypatch.context() as patch, suppress(mtportfolio.InputError):
            patch.setattr(os, "rename", full)
            save(tmp_path, "new")
        labels.add(label := (tmp_path / "summary.json").read_text())
        assert visible(tmp_path) == files_of(label)
    assert labels == {"old", "new"}


def test_nothing_leaves_a_folder_that_may_be_a_mount_point(tmp_path, monkeypatch):
    run, rename = tmp_path / "run", Mock(wraps=os.rename)
    (run / "lost+found").mkdir(parents=True)
    save(run, "old")
    inode = run.stat().st_ino
    monkeypatch.setattr(os, "rename", rename)
    save(run, "new")
    paths = [path for call in rename.call_args_list for path in call.args]
    assert {run in Path(path).parents for path in paths} == {True}
    assert (run.stat().st_ino, (run / "lost+found").is_dir()) == (inode, True)


def test_a_failed_first_save_leaves_no_folder(tmp_path):
    with pytest.raises(ZeroDivisionError):
        save(tmp_path / "run", "new", lambda: 1 / 0)
    assert not list(tmp_path.iterdir())


def test_a_second_save_waits_for_the_first(tmp_path):
    second = threading.Thread(target=save, args=(tmp_path, "second"))

    def meanwhile():
        second.start()
        second.join(0.3)
        assert (second.is_alive(), visible(tmp_path)) == (True, {})

    save(tmp_path, "first", meanwhile)
    second.join()
    assert visible(tmp_path) == files_of("second")


def test_many_saves_and_readers_never_mix_runs(tmp_path):
    save(tmp_path, "first")

    def save_and_read(label):
        save(tmp_path, label)
        return opened(tmp_path)

    with ThreadPoolExecutor(4) as pool:
        for seen in pool.map(save_and_read, map(str, range(40))):
            assert seen == files_of(seen["summary.json"])


def test_two_runs_in_one_second_get_a_folder_each(scratch, monkeypatch):
    monkeypatch.setattr(folders, "datetime", Mock(now=lambda: datetime(2024, 1, 2, 3, 4, 5)))
    names = [choose(None, "sweep").name for _ in range(2)]
    assert names == ["20240102-030405-sweep", "20240102-030405-sweep-2"]


def test_a_run_replaced_while_it_is_opened_is_read_again(tmp_path, monkeypatch):
    mtportfolio.backtest(prices(), "ucrp").save(tmp_path, report=False)
    later = mtportfolio.backtest(prices(seed=1), "ucrp")
    read = parquet.ParquetFile

    def overtaken(path):
        monkeypatch.setattr(parquet, "ParquetFile", read)
        later.save(tmp_path, report=False)
        return read(path)

    monkeypatch.setattr(parquet, "ParquetFile", overtaken)
    assert mtportfolio.open_run(tmp_path).summary == later.summary
