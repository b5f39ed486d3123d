from pathlib import Path

from wellscreen.workflow.store import TABLES
from wellscreen.workflow.summary import run_summary


def test_a_new_fit_leaves_none_of_the_old_ones_tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLES.mkdir(parents=True)
    for name in ("wells", "fits", "qc", "experiment_fits", "agreement", "agreement_points", "agreement_fits"):
        (TABLES / f"{name}.csv").touch()
    Path("recipe.json").write_text("{}")
    run_summary("fit", lambda recipe: None, Path("recipe.json"), Path("stamp"))
    assert [path.name for path in TABLES.iterdir()] == ["wells.csv"]
