import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kube import errors


@pytest.mark.parametrize(
    ("status", "sort", "is_a_refusal"),
    [
        (400, errors.RefusedError, True),
        (401, errors.ApiError, False),
        (403, errors.ForbiddenError, True),
        (404, errors.NotFoundError, True),
        (409, errors.ConflictError, True),
        (410, errors.ExpiredError, True),
        (422, errors.InvalidError, True),
        (429, errors.ApiError, False),
        (500, errors.ApiError, False),
        (503, errors.ApiError, False),
    ],
)
def test_trouble_with_the_server_is_not_taken_for_a_refusal(status, sort, is_a_refusal):
    error = errors.api_error("patch", status, "no")
    assert (type(error), isinstance(error, errors.RefusedError)) == (sort, is_a_refusal)
