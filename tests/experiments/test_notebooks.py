import nbclient
import nbformat
import pytest

from tests.conftest import ROOT

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


def shown(notebook, kind):
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    return [output.data[kind] for output in outputs if kind in output.get("data", {})]


@pytest.mark.slow
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_and_its_committed_tables_are_those_of_the_results(path):
    committed, again = (nbformat.read(path, as_version=4) for _ in range(2))
    nbclient.execute(again, cwd=path.parent)
    assert shown(again, "text/markdown") == shown(committed, "text/markdown")
    assert "Verdict" in shown(again, "text/markdown")[-1]
    for picture in "image/png", "image/svg+xml":
        assert len(shown(committed, picture)) == len(shown(again, picture)) > 0
