from ansible_collections.batchops.scheduling.plugins.module_utils.kinds.owners import Owner, Owners, Ref
from ansible_collections.batchops.scheduling.plugins.module_utils.kinds.read.owners import read_owners

SET, DEPLOYMENT, APP = (Ref("example.com/v1", kind, "web", kind) for kind in ("ReplicaSet", "Deployment", "App"))
ALL = {SET.uid: Owner(DEPLOYMENT, {}), DEPLOYMENT.uid: Owner(APP, {})}


def test_a_chain_ends_at_the_first_owner_that_was_not_read():
    owners = Owners(ALL)
    assert (owners.chain(SET), owners.topmost(SET)) == ((SET, DEPLOYMENT, APP), APP)
    assert (owners.chain(None), owners.topmost(None)) == ((), None)
    assert owners.chain(SET) is owners.chain(SET)


def test_a_loop_of_owners_ends():
    assert set(Owners({SET.uid: Owner(APP, {}), APP.uid: Owner(SET, {})}).chain(SET)) == {SET, APP}


def test_each_kind_is_listed_once_and_only_where_it_is_needed():
    lists = []

    def lister(client, api_version, kind, namespaces):
        lists.append((kind, namespaces))
        return {kind: ALL[kind]} if kind in ALL else None

    gone, known = SET._replace(uid="gone"), SET._replace(uid="known")
    owners = read_owners(None, [("a", SET), ("b", gone), ("c", known)], {"known": Owner(None, {})}, lister)
    assert lists == [("ReplicaSet", {"a", "b"}), ("Deployment", {"a"}), ("App", {"a"})]
    assert ([owners.topmost(ref) for ref in (SET, gone, known)], owners.unreadable) == ([APP, gone, known], {"App"})
