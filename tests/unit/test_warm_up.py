import importlib
from importlib.machinery import SourceFileLoader

from ansible_collections.batchops.scheduling.plugins.plugin_utils.warm_up import _CachingFinder

PLUGINS = "ansible_collections.batchops.scheduling.plugins"


def spec_of(name):
    package = importlib.import_module(f"{PLUGINS}.{name.rpartition('.')[0]}")
    return _CachingFinder().find_spec(f"{PLUGINS}.{name}", list(package.__path__))


def test_python_loads_the_private_files_and_ansible_all_else():
    assert isinstance(spec_of("module_utils.kube.client").loader, SourceFileLoader)
    assert [spec_of(name) for name in ("module_utils.kube", "module_utils.missing", "modules.pdb")] == [None] * 3
