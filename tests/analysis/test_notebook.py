import pytest


@pytest.mark.slow
def test_a_figure_shows_once_in_a_notebook():
    import nbclient
    from nbformat.v4 import new_code_cell, new_notebook

    cells = {
        "import facesim; cube = facesim.run('faces.count=2', 'models=[correlation]')": 0,
        "cube.facesim.plot.curves()": 1,
        "figure = cube.facesim.plot.sphere()": 1,
        "figure": 1,
        "cube.facesim.plot.confusion()\ncube.facesim.plot.layers()": 2,
    }
    notebook = nbclient.execute(new_notebook(cells=[new_code_cell(code) for code in cells]))
    shown = [
        sum("image/png" in output.get("data", {}) for output in cell.outputs)
        for cell in notebook.cells
    ]
    assert shown == list(cells.values())
