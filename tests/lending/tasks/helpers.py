import io

import polars as pl


def predict(run, task, frame, folder):
    """Score a frame through the command line, as a plain CSV."""
    path = folder / "rows.csv"
    frame.write_csv(path)
    return pl.read_csv(io.StringIO(run("predict", task, path).stdout), schema_overrides={"note": pl.String})


def load(run, frame, folder, name="loans.csv"):
    frame.write_csv(folder / name)
    run("load", folder / name)
