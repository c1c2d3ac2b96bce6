import pytest


@pytest.fixture
def converge(cluster, ns, run_module):
    """Run a module for real, between a check that must predict it and a second run that must write nothing."""

    def run(module, **args):
        args = {"namespaces": [ns], **args}
        mark = cluster.audit_mark()
        planned = run_module(module, check=True, **args)
        assert cluster.writes_since(mark) == []

        done = run_module(module, diff=True, **args)
        assert not done["failed"], done["msg"]
        assert done["summary"] == planned["summary"]
        assert done["report"]["changes"] == planned["report"]["changes"] == len(cluster.writes_since(mark))

        mark = cluster.audit_mark()
        assert not run_module(module, **args)["changed"]
        assert cluster.writes_since(mark) == []
        return done

    return run
