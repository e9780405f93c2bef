"""The series with other settings, and on data that are not like Yale B."""

import functools
import re
from dataclasses import replace

import cv2
import matplotlib.figure
import numpy as np
import pandas as pd
import papermill
import pytest
from PIL import Image

import faceillum as fi
from faceillum import lab
from faceillum.cones import cone_residuals
from faceillum.core import resize, to_gray
from faceillum.lab import Run, open_rig, with_our_crops
from faceillum.lab import notebook as notebook_module
from faceillum.lab.series import select
from faceillum.photos import show_identities, show_lights

from .test_notebooks import SERIES, SWEEPS, code_cells, is_exercise, settings_of


def run_cells(number, load, times=1, **parameters):
    """Run a notebook's lesson in this Python, each cell `times` over. Gives its variables."""
    first, *others = code_cells(select([number])[0])
    names = {}
    exec(first.source, names)
    names |= parameters
    with pytest.MonkeyPatch.context() as patch, matplotlib.rc_context({"backend": "agg"}):
        patch.setattr(notebook_module, "load_faces", load)
        patch.setattr(matplotlib.figure.Figure, "savefig", lambda _, file, **__: blank(file))
        for cell in others:
            for _ in range(0 if is_exercise(cell) else times):
                exec(cell.source, names)
    return names


def blank(file):
    Image.new("L", (1, 1)).save(file, "png")


@pytest.fixture
def execute(tmp_path, capsys, faces):
    """Run a notebook's cells here, each of them twice, on small copies of some photographs."""

    def run(number, data, **parameters):
        def load(path=None):
            source = faces.of(*faces.names[:2]) if path is None else data
            images = np.array([resize(image, (48, 42)) for image in source.images])
            return fi.Faces(images, source.people, source.lights, synthetic=path is None)

        (tmp_path / "somewhere").mkdir(exist_ok=True)
        parameters = {"data": str(tmp_path / "somewhere"), "out": str(tmp_path), **parameters}
        return run_cells(number, load, times=2, **parameters), capsys.readouterr().out

    return run


@pytest.fixture(scope="module")
def summary(tmp_path_factory, faces):
    """A notebook's summary on the built-in people, where its assertions apply, with changes."""

    @functools.cache
    def run(number, **changes):
        out = tmp_path_factory.mktemp(number)
        names = run_cells(number, lambda path=None: replace(faces), out=str(out), **changes)
        names.clear()  # or the widgets would keep every run's images in memory
        (row,) = pd.read_csv(out / "tables" / f"{number}_summary.csv").to_dict("records")
        return row

    return run


ANOTHER = {"rays": 12, "cast_shadows": False, "noise": 0.1, "seed": 1, "degree": 4, "size": 3}
ANOTHER |= {"n": 4, "donor": "synthetic07", "centres": 2, "spread": 0.05, "softness": 45}
ANOTHER |= {"ambient": 0.05, "azimuth": 50}
EVERY_SETTING = [(file.name[:2], name) for file in SERIES for name in settings_of(file)]


@pytest.mark.slow
@pytest.mark.parametrize(("number", "name"), EVERY_SETTING)
def test_each_setting_changes_the_results_and_trips_no_assertion(summary, number, name):
    settings = settings_of(select([number])[0])
    # A seed needs noise to act on, and nine lights do alike whoever lends them.
    partner = {"seed": "noise", "donor": "n"}.get(name)
    base = {partner: ANOTHER[partner]} if partner in settings else {}
    before, after = summary(number, **base), summary(number, **base, **{name: ANOTHER[name]})
    assert (
        after[name] == ANOTHER[name]
        and set(settings) < set(before)
        and not pd.isna([*after.values()]).any()
    )
    assert any(before[column] != after.get(column) for column in set(before) - set(settings))


@pytest.mark.slow
def test_notebook_7s_suggestions_narrow_the_gap_as_it_says(summary):
    usual, filled = summary("07"), summary("07", ambient=0.3)
    bare, diffused = "local contrast's gap: bare lamp", "local contrast's gap: diffuser"
    assert usual[diffused] < 0.75 * usual[bare] and filled[diffused] < 0.5 * usual[diffused]


@pytest.mark.slow
@pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
@pytest.mark.parametrize(
    ("number", "settings"),
    [
        ("01", {"rays": 1, "noise": 1}),
        ("02", {"degree": 0}),
        ("02", {"degree": 8, "cast_shadows": False}),
        ("03", {"size": 1, "noise": 0.5}),
        ("04", {"n": 1}),
        ("04", {"n": 40}),
        ("05", {"rays": 1, "n": 1, "noise": 1}),
        ("06", {"centres": 1, "spread": 1, "noise": 1}),
        ("06", {"centres": 12, "spread": 0}),
        ("07", {"softness": 0, "ambient": 0, "noise": 0.5}),
        ("08", {"azimuth": -90, "ambient": 0, "noise": 0.5}),
        ("09", {"azimuth": 80, "ambient": 0, "n": 1}),
        ("09", {"azimuth": 0, "ambient": 1, "n": 12}),
    ],
    ids=str,
)
def test_extreme_settings(execute, faces, tmp_path, number, settings):
    _, printed = execute(number, faces.of(*faces.names[:2]), **settings)
    assert not re.search(r"\bnan\b", printed, re.IGNORECASE)
    assert pd.read_csv(tmp_path / "tables" / f"{number}_summary.csv").notna().all(axis=None)


@pytest.mark.slow
@pytest.mark.parametrize("number", ["01", "02", "03", "04", "05", "06", "07", "08", "09"])
def test_every_slider_works_at_both_ends(faces, tmp_path, monkeypatch, number):
    """The prose invites the reader to move them."""
    drawn = []

    def at_both_ends(draw, *light, **ranges):
        for name, values in ranges.items():
            for value in values[:2] if isinstance(values, tuple) else (values[0], values[-1]):
                drawn.extend(draw(*light, **{name: value}).values())

    monkeypatch.setattr(lab, "explore", at_both_ends, raising=False)
    lamp = fi.direction(110, -60)
    monkeypatch.setattr(lab, "drag_lamp", lambda draw, **ranges: at_both_ends(draw, lamp, **ranges))
    two = faces.of(*faces.names[:2])
    run_cells(number, lambda path=None: two, out=str(tmp_path), people=two.names)
    assert drawn and all(np.isfinite(picture).all() for picture in drawn)


@pytest.mark.slow
def test_the_sweeps_collect_a_row_for_each_run(tmp_path):
    parameters = {"ray_counts": [4, 64], "light_counts": [1], "out": str(tmp_path)}
    parameters |= {"people": "synthetic01,synthetic02,synthetic03", "figure_format": "pdf"}
    swept = papermill.execute_notebook(SWEEPS, None, parameters, cwd=SWEEPS.parent)
    assert "without encryption" not in str([cell.get("outputs") for cell in swept.cells])
    rays, lights = (pd.read_csv(tmp_path / f"tables/sweeps_{one}.csv") for one in ("rays", "n"))
    assert rays.rays.tolist() == [4, 64] and rays["Cones cast"][0] > rays["Cones cast"][1]
    assert lights["9PL'"][0] > rays["9PL'"][0]
    assert (tmp_path / "figures" / "sweeps_rays.pdf").read_bytes().startswith(b"%PDF")


def unusual(faces, kind):
    few = faces.of(*faces.names[:3])
    light = np.arange(len(few)) % 64
    return {
        "no lights": fi.Faces(few.images[::5], few.people[::5]),
        "one person": few.of(few.names[0]),
        "three lights": few[np.isin(light, [2, 30, 33])],
        "no frontal light": few[(few.subsets >= 3) & (light % 3 == 0)],
        "lit from behind": few[few.subsets == 5],
        "one photograph each": few[few.nearest()],
    }[kind]


@pytest.mark.slow
@pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
@pytest.mark.parametrize(
    ("kind", "numbers"),
    [
        ("no lights", ["01", "05"]),
        ("one photograph each", ["05"]),
        ("lit from behind", ["05"]),
        ("no frontal light", ["01", "05"]),
        ("one person", ["01", "03", "04", "05"]),
        ("three lights", ["01", "02", "03", "04", "05"]),
    ],
)
def test_unusual_data(execute, faces, tmp_path, kind, numbers):
    has_shapes = kind not in ("no lights", "one photograph each", "lit from behind")
    for number in numbers:
        _, printed = execute(number, unusual(faces, kind))
        assert not re.search(r"\bnan\b", printed, re.IGNORECASE)
        assert ("stand in" in printed) == (not has_shapes)
    assert (tmp_path / "tables" / "05_table1.csv").exists() == has_shapes
    if kind != "one photograph each":
        scored = pd.read_csv(tmp_path / "tables" / "05_one_photograph.csv")
        data = unusual(faces, kind)
        assert set(scored.groupby("method").total.sum()) == {len(data) - len(data.names)}
        assert set(scored.data) == {"somewhere"}


@pytest.mark.slow
def test_a_rig_keeps_its_columns_and_angles_and_the_first_person_is_the_example(
    execute, faces, tmp_path
):
    rig = tmp_path / "rig.csv"
    rig.write_text("Lamp;azimuth;elevation\n007;0;0\nB;60;0\nC;300;0\nD;0;50\nE;0;-40\nF;0;0\n")
    people = "synthetic02,synthetic01"
    names, said = execute("04", faces.of(*faces.names[:3]), n=5, rig=str(rig), people=people)
    table = pd.read_csv(tmp_path / "tables" / "04_lights.csv", dtype={"Lamp": str})
    assert dict(zip(table.Lamp, table.azimuth)) == {"007": 0, "B": 60, "C": 300, "D": 0, "E": 0}
    assert table.set_index("Lamp")["right (m)"]["C"] == 1.73
    assert names["surface"] is names["surfaces"]["synthetic02"]
    missed = cone_residuals(names["surface"], [names["lights"]])[0]
    reported = float(re.search(r"These 5 lights miss ([\d.]+)%", said)[1])
    assert reported == pytest.approx(100 * missed, rel=0.2)  # of both people, and of one
    assert str(tmp_path / "tables") in said and (tmp_path / "figures" / "04_positions.png").exists()
    assert "position 6 (Lamp F, azimuth 0.0, elevation 0.0) repeats position 1" in said


def test_a_rig_with_too_few_usable_positions_names_the_others(surface, tmp_path):
    (rig := tmp_path / "rig.csv").write_text("lamp,azimuth,elevation\nA,0,0\nB,180,0\nC,360,0\n")
    with pytest.raises(ValueError, match=r"(?s)only 1 .* 2 \(lamp B.*black.* 3 \(lamp C.*repeats"):
        open_rig(Run("04", tmp_path), rig, [surface], 2)


def test_a_set_in_another_framing_is_left_out_and_ours_is_kept(faces, photo, tmp_path, capsys):
    run, two = Run("06", tmp_path), faces.of(*faces.names[:2])
    assert len(with_our_crops(run, two, people=2)) == len(two) and not run.stand_in
    loose = resize(to_gray(photo), (112, 112))
    theirs = fi.Faces(np.stack([loose] * len(two)), two.people, two.lights)
    assert with_our_crops(run, theirs, people=2).synthetic and run.stand_in
    show_lights(run, theirs, None, False)
    assert "cropped as Yale B's" in capsys.readouterr().out and not list(tmp_path.rglob("*.csv"))


@pytest.mark.filterwarnings("error")
def test_photographs_that_fail_leave_blanks_and_no_warning(faces, album, tmp_path, capsys):
    run = Run("05", tmp_path)
    show_identities(run, faces, album / "été 2024", album, False, 0.08, None)
    shown = capsys.readouterr().out
    assert "2 of 4 photographs failed" in shown and not re.search("nan|<NA>", shown, re.IGNORECASE)


@pytest.mark.parametrize(
    ("number", "parameters"), [("04", {"n": 0}), ("02", {"degree": 9}), ("03", {"size": 12})]
)
def test_bad_parameters_are_refused_before_the_data_are_read(execute, number, parameters):
    with pytest.raises(ValueError, match=str(*parameters.values())):
        execute(number, None, **parameters)


@pytest.mark.parametrize("parameters", [{"n": 593}, {"donor": "nobody"}], ids=str)
def test_what_the_data_or_the_rig_lack_is_refused(execute, faces, parameters):
    with pytest.raises(ValueError, match=str(*parameters.values())):
        execute("04", faces.of(faces.names[0]), **parameters)


@pytest.mark.slow
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("columns", [[40, 90], [0, 127]], ids=["two lamps", "backlit"])
def test_a_probe_that_is_nearly_all_black_is_well_exposed(execute, faces, tmp_path, columns):
    probe = np.zeros((64, 128, 3), np.float32)
    probe[28, columns] = 5000
    cv2.imwrite(str(tmp_path / "probe.hdr"), probe)
    names, _ = execute("02", faces.of(faces.names[0]), environment=str(tmp_path / "probe.hdr"))
    for turn in (0, 90, 180):
        pictures = names["turn_environment"](turn)
        assert pictures["Environment"].max() > 0.9
        assert pictures["Face"].max() > 0.7 and np.mean(pictures["Face"] == 1) < 0.01
