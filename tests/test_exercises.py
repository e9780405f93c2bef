"""The series' exercises, and their worked solutions in notebooks/solutions/.

Cells tagged "exercise" are the same in both notebooks. A cell tagged "answer" holds `...` in the
one and the solution in the other. Its check follows. A solution's metadata has answers that are
`also_right`, and tempting `mistakes`, each with words that its hint must hold.
"""

import re
import symtable

import nbformat
import pytest

from faceillum.lab.exercises import WrongAnswer, checking
from faceillum.lab.series import notebooks

SERIES = [file for file in notebooks() if file.name < "10"]
over_the_series = pytest.mark.parametrize("notebook", SERIES, ids=lambda file: file.stem)


def cells(notebook):
    return nbformat.read(notebook, 4).cells


def solutions(notebook):
    return cells(notebook.parent / "solutions" / notebook.name)


def tagged(some, *tags):
    return [cell for cell in some if set(tags) & set(cell.metadata.get("tags", []))]


def code(some):
    return [cell for cell in some if cell.cell_type == "code"]


def names_bound(some):
    table = symtable.symtable("\n".join(cell.source for cell in code(some)), "cells", "exec")
    return {one.get_name() for one in table.get_symbols() if one.is_assigned() or one.is_imported()}


@over_the_series
def test_the_solutions_are_in_step_with_the_exercises(notebook):
    def outline(some):
        shared = tagged(some, "exercise", "answer")
        return [names_bound([one]) if tagged([one], "answer") else one.source for one in shared]

    introduction, *exercises = outline(cells(notebook))
    assert f"(solutions/{notebook.name})" in introduction
    assert exercises == outline(solutions(notebook))
    assert 2 <= len(tagged(cells(notebook), "answer")) <= 3


def worked_through(notebook, try_others=lambda answer, check, names: None):
    names, worked = {}, code(solutions(notebook))
    for cell, check in zip(worked, [*worked[1:], None]):
        exec(cell.source, names)
        if tagged([cell], "answer"):
            try_others(cell, check, names)
            exec(cell.source, names)


@over_the_series
def test_each_solution_passes(notebook, capsys):
    worked_through(notebook)
    passed = re.findall(r"Exercise (\d+)\.(\d): right", capsys.readouterr().out)
    numbers = range(1, len(tagged(solutions(notebook), "answer")) + 1)
    assert passed == [(notebook.name[:2].lstrip("0"), str(number)) for number in numbers]


@pytest.mark.slow
@over_the_series
def test_other_right_answers_pass_and_each_mistake_gets_its_own_hint(notebook, capsys):
    def try_others(answer, check, names):
        assert answer.metadata["also_right"] and answer.metadata["mistakes"]
        for other in answer.metadata["also_right"]:
            capsys.readouterr()
            exec(other, names)
            exec(check.source, names)
            assert ": right." in capsys.readouterr().out
        for mistake, words in answer.metadata["mistakes"].items():
            exec(mistake, names)
            with pytest.raises(WrongAnswer, match=r"not yet\. .{15}") as wrong:
                exec(check.source, names)
            assert words in str(wrong.value), mistake

    worked_through(notebook, try_others)


@over_the_series
def test_an_unanswered_exercise_stops_nothing(notebook):
    """By the saved outputs, which nbval holds to what the cells do."""
    own = code(tagged(cells(notebook), "exercise", "answer"))
    said = [output.get("text", "") for cell in own for output in cell.outputs]
    assert len(said) == len(tagged(own, "answer")) and all("not answered" in one for one in said)


@over_the_series
def test_the_exercises_leave_the_notebooks_variables_alone(notebook):
    """Its sliders still use them, and so does any cell that is run again."""
    exercises = tagged(cells(notebook), "exercise", "answer")
    teaching = [cell for cell in cells(notebook) if cell not in exercises]
    assert not names_bound(exercises) & names_bound(teaching)


@pytest.mark.parametrize(
    ("answer", "hint"),
    [(None, "return"), ("one", "numbers"), ([1, 2], r"\(3,\), not \(2,\)"), ([1, 2, 1e999], "NaN")],
)
def test_an_answer_of_the_wrong_kind_is_explained(answer, hint):
    with pytest.raises(WrongAnswer, match=hint) as wrong, checking("1.1") as given:
        given(answer, shape=(3,))
    assert wrong.value._render_traceback_() == [str(wrong.value)]


def test_an_error_in_the_students_code_keeps_its_traceback():
    with pytest.raises(ZeroDivisionError), checking("1.1") as given:
        given(1 / 0)
