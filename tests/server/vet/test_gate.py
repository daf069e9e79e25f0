import pytest

from altquery.errors import BadInput
from altquery.parse.query import parse
from altquery.propose.source import Alternative
from altquery.request import Request
from altquery.v1 import query_pb2 as pb
from altquery.vet.gate import Refusal
from altquery.vet.protected import changes_protected
from harness import add_documents, serving, train_small
from messages import clicks, expand, ids, rewrite, search


@pytest.mark.parametrize(
    ("original", "alternative", "changed"),
    [
        ("xyz-123", "xyz-223", True),
        ("xyz-123 cable", "xyy-123 cable", True),
        ("fifa 12", "fifa 11", True),
        ("12ft ladder", "12in ladder", True),
        ("1.5 in pipe", "15 in pipe", True),
        ("iphone 4s", "iphone 4", True),
        ("xyz-123", "xyz-123b", True),
        ("xyz-123", "abc 123", True),
        ("12ft ladder", "12 in ladder", True),
        ("1/2 pipe", "1 1/2 pipe", True),
        ("2x4 stud", "2 x 4 stud", False),
        ("12inhc", "12 inch", False),
        ("bf3", "battlefield 3", False),
        ("xbox360", "xbox 360", False),
        ("xyz123", "xyz-123 cable", False),
        ("fifa", "fifa 12", False),
    ],
)
def test_numbers_and_codes_are_protected(original, alternative, changed):
    assert changes_protected(original, alternative) == changed


@pytest.mark.parametrize(
    ("alternative", "reason"),
    [
        ("cordless", "drops an aspect"),
        ("velvet sofa", "drifts from the query"),
        ("cordless drill 20v", "changes a number or a code"),
        ("Cordless, drill 18v".lower(), "duplicate"),
        ("cordless drill 18v quux", "private"),
    ],
)
def test_the_gate_says_why_it_refuses(client, alternative, reason):
    gate = client.pipeline.gate(Request("cordless drill 18v"))
    verdict = gate.vet(parse("cordless drill 18v"), Alternative(alternative, "test", 1.0))
    assert verdict == Refusal("" if reason == "private" else alternative, "test", reason)


def test_losing_part_of_the_query_lowers_an_alternative(client):
    gate, query = client.pipeline.gate(Request("")), parse("cordless hammer drill")
    whole, part = (
        gate.vet(query, Alternative(t, "test", 1.0))
        for t in ("cordless hammer drill kit", "hammer drill sofa")
    )
    assert whole == pytest.approx(1) and 0.4 < part < 0.95


def test_a_tenant_column_that_the_index_lacks_is_refused(shop, tmp_path):
    with pytest.raises(BadInput, match="--tenant-field none"):
        index = shop.bundle.parts.target.index
        train_small(
            shop.cluster, tmp_path, clicks("a", "p100", shop="acme"), index=index, tenant_column="shop"
        )


def everything_shown(client, query, **fields):
    """With a facet, so that every source runs."""
    shown = [search(client, query, explain=True, ids_only=True, facets=[{"field": "id"}], **fields)]
    shown += [rewrite(client, query, explain=True, narrow=True, **fields), *expand(client, query, **fields)]
    return " ".join(map(str, [*shown, client.call(pb.SuggestRequest(prefix=query, **fields))]))


DOCUMENTS = [
    {"id": "a1", "title": "anvil heavy steel", "shop": "acme"},
    {"id": "a2", "title": "rocket skates tool", "shop": "acme"},
    {"id": "b1", "title": "teapot heavy china", "shop": "brew"},
    {"id": "b2", "title": "whisk bamboo tool", "shop": "brew"},
]


def test_a_private_query_lends_its_clicks_but_is_never_shown(shop, index_name, tmp_path):
    add_documents(shop.cluster, index_name, DOCUMENTS)
    rows = clicks("metal block", "a1") + clicks("zebulon heavy present", "b1", users=2) * 20
    bundle = train_small(shop.cluster, tmp_path, rows, index=index_name, effort=0.3)
    assert not any(
        b"zebulon" in path.read_bytes() for path in (tmp_path / "bundle").rglob("*") if path.is_file()
    )
    with serving(bundle, shop.cluster) as client:
        assert ids(search(client, "zebulon heavy present"))[0] == "b1"
        assert "metal block" in everything_shown(client, "metal")
        for query in ("z", "zebul", "heavy present", "heavy", "teapot"):
            assert "zebulon" not in everything_shown(client, query)


@pytest.mark.parametrize("tenant_field", ["", "none"])
def test_tenants_do_not_mix(shop, index_name, tmp_path, tenant_field):
    add_documents(shop.cluster, index_name, DOCUMENTS)
    rows = clicks("gadget", "a2", shop="acme") + clicks("gadget coyote", "a2", shop="acme")
    rows += clicks("gadget", "b2", shop="brew") + clicks("gadget matcha", "b2", shop="brew")
    options = {"tenant_column": "shop", "tenant_field": tenant_field, "field": ("title",), "effort": 0.3}
    with serving(
        train_small(shop.cluster, tmp_path, rows, index=index_name, **options), shop.cluster
    ) as client:
        assert ids(search(client, "gadget", tenant="acme"))[0] == "a2"
        assert ids(search(client, "gadget", tenant="brew"))[0] == "b2"
        assert ids(search(client, "gadget", tenant="other")) == []
        assert set(ids(search(client, "heavy", tenant="acme"))) & {"a1", "b1"} == (
            {"a1", "b1"} if tenant_field else {"a1"}
        )
        secrets = ["coyote"] if tenant_field else ["coyote", "rocket", "skates", "anvil", '"a2"']
        for query in ("gadget", "gadget c", "tool", "rockte", "heavy"):
            shown = everything_shown(client, query, tenant="brew")
            assert not [secret for secret in secrets if secret in shown]
        with pytest.raises(BadInput, match="tenant"):
            search(client, "gadget")
