"""A survey loses no file."""

import pytest
from ansible_collections.batchops.scheduling.plugins.action.kueue_survey_info import write_proposal
from ansible_collections.batchops.scheduling.plugins.module_utils.survey.views.files import queues_text, vars_text

EMPTY = {"queues.yml": queues_text([]), "vars.yml": vars_text({"namespaces": []}, "", has_errors=False)}
PROPOSAL = {"queues.yml": "queues", "vars.yml": "vars"}
EDITED = PROPOSAL | {"queues.yml": "edited"}


@pytest.mark.parametrize(
    ("before", "proposal", "after", "noted"),
    [
        ({}, PROPOSAL, PROPOSAL, []),
        ({}, EMPTY, EMPTY, []),
        (PROPOSAL, PROPOSAL, PROPOSAL, []),
        (EDITED, PROPOSAL, EDITED | {"queues.yml.new": "queues"}, ["queues.yml"]),
        (EDITED, EMPTY, EDITED, ["queues.yml", "vars.yml"]),
    ],
)
def test_a_file_that_differs_is_kept(tmp_path, before, proposal, after, noted):
    for name, text in before.items():
        (tmp_path / name).write_text(text)
    assert [note.split()[0] for note in write_proposal(tmp_path, proposal)] == noted
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == after


def test_a_survey_that_proposes_nothing_offers_no_lesser_settings(tmp_path):
    (tmp_path / "rbac.yml").write_text("for the import")
    assert write_proposal(tmp_path, {"rbac.yml": "for the survey alone"}, has_news=False) == []
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"rbac.yml": "for the import"}
