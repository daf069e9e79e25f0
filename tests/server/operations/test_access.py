"""Tokens, TLS and closed fields, the same over gRPC and HTTP."""

import ssl

import aiohttp
import pytest
import trustme
from google.protobuf.json_format import MessageToDict, ParseDict

from altquery.api.access import Access
from altquery.api.exposure import check_exposure
from altquery.api.methods import METHODS, SERVICE
from altquery.errors import BadInput, Forbidden, Unauthenticated, Unavailable
from altquery.settings import ListenSettings
from altquery.v1 import query_pb2 as pb
from messages import ids, term

EVERYTHING, GARDEN, ACME = "all-0123456789abcdef", "garden-0123456789abcdef", "acme-0123456789abcdef"
TELLY = pb.SearchRequest(query="telly")


@pytest.fixture
def tokens(tmp_path, client):
    (category,) = {
        hit.source["category"] for hit in client.search(pb.SearchRequest(query="sprinkler")).hits[:1]
    }
    path = tmp_path / "tokens.toml"
    path.write_text(f"""
        [[token]]
        name = "site"
        secret = "{EVERYTHING}"
        [[token]]
        name = "garden"
        secret = "{GARDEN}"
        filters = {{ category = ["{category}"] }}
        [[token]]
        secret = "{ACME}"
        tenant = "acme"
    """)
    return path, category


async def post(url, method, body, token="", tls=True):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    async with (
        aiohttp.ClientSession() as session,
        session.post(f"{url}/{SERVICE.full_name}/{method}", json=body, headers=headers, ssl=tls) as response,
    ):
        return response.status, await response.json()


async def each(*messages):
    for message in messages:
        yield message


async def test_every_rpc_needs_a_known_token(start, tokens):
    server = await start(tokens=tokens[0])
    for token in ("", "wrong-0123456789abcdef", EVERYTHING[:-1]):
        client = server.client(token=token)
        for method in METHODS.values():
            with pytest.raises(Unauthenticated):
                if method.kind == "unary_unary":
                    assert (await post(server.url, method.name, {}, token))[0] == 401
                    await client.call(method.request())
                else:
                    await anext(
                        client.preview(each())
                        if method.name == "Preview"
                        else client.stream(method.request())
                    )
    assert (await server.client(token=EVERYTHING).search(TELLY)).hits
    assert (await post(server.url, "Search", {"query": "telly"}, EVERYTHING))[1]["hits"]


async def test_a_tokens_filter_binds_every_answer(start, tokens):
    path, category = tokens
    server = await start(tokens=path)
    anyone, gardener = server.client(token=EVERYTHING), server.client(token=GARDEN)
    broad = pb.SearchRequest(query="television hose sprinkler", page_size=2)
    token = (await anyone.search(broad)).next_page_token  # which also fills the cache
    escaping = {"query": "television hose", "filters": [term("category", category, negate=True)]}
    assert (await anyone.search(ParseDict(escaping, pb.SearchRequest()))).hits
    assert not (await gardener.search(ParseDict(escaping, pb.SearchRequest()))).hits

    pages = [
        await gardener.search(broad),
        await gardener.search(pb.SearchRequest(query=broad.query, page_token=token)),
    ]
    assert {hit.source["category"] for page in pages for hit in page.hits} == {category}
    _, answer = await post(server.url, "Search", {"query": broad.query}, GARDEN)
    assert {hit["source"]["category"] for hit in answer["hits"]} == {category}

    for client, shown in ((anyone, True), (gardener, False)):
        answers = [
            [await client.rewrite(pb.RewriteRequest(query="telly"))],
            [await client.suggest(pb.SuggestRequest(prefix="tele"))],
            [reply async for reply in client.expand(pb.ExpandRequest(query="telly"))],
            [reply async for reply in client.preview(each(pb.PreviewRequest(prefix="tele")))],
        ]
        assert ["television" in str(answer).lower() for answer in answers] == [shown] * 4
        intents = (await client.classify(pb.ClassifyRequest(query="television"))).intents
        assert bool({intent.label for intent in intents} - {category}) == shown
        assert bool((await client.info()).counts) == shown


def test_a_token_names_its_tenant_and_no_other(tokens):
    access = Access(tokens[0])
    acme = access.identify(f"bearer {ACME}")
    for method in METHODS.values():
        if "tenant" in method.request.DESCRIPTOR.fields_by_name:
            access.bind(acme, message := method.request())
            assert message.tenant == "acme"
            with pytest.raises(Forbidden):
                access.bind(acme, method.request(tenant="brew"))


async def test_a_revoked_token_stops_working_on_an_open_stream_too(start, tokens, eventually):
    path, _ = tokens
    client = (await start(tokens=path)).client(token=EVERYTHING)

    async def is_refused():
        try:
            await client.info()
        except Unauthenticated:
            return True

    async def keystrokes():
        await client.info()
        yield pb.PreviewRequest(prefix="t")
        path.write_text("")
        await eventually(is_refused)
        yield pb.PreviewRequest(prefix="te")

    answered = set()
    with pytest.raises(Unauthenticated):
        async for reply in client.preview(keystrokes()):
            answered.add(reply.keystroke)
    assert answered == {1}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f'[[token]]\nsecret = "{ACME}"\ntennant = "acme"', "Token 1, tennant"),
        (f'[[token]]\nsecret = "{ACME}"\ntenant = ""', "Token 1, tenant"),
        (f'[[token]]\nsecret = "{ACME}"\nfilters = {{ shop = [] }}', "Token 1, filters"),
        ('[[token]]\nsecret = "0123"', "at least 16"),
        (f'[[token]]\nsecret = "{ACME}"\n' * 2, "same secret"),
        (f"[[token]]\nsecret = {ACME}", "not TOML .*line 2"),
        (ACME, "not TOML"),
        (f'"{ACME}" = "acme"', "must be"),
    ],
)
def test_a_wrong_token_file_is_refused_without_being_quoted(tmp_path, text, cause):
    (tmp_path / "tokens.toml").write_text(text)
    with pytest.raises(BadInput, match=cause) as caught:
        Access(tmp_path / "tokens.toml")
    assert "0123" not in str(caught.value).replace(str(tmp_path), "")


async def test_callers_reach_only_the_open_fields(start):
    server = await start(allow_field=("title", "brand"))
    client = server.client()
    assert set((await client.search(TELLY)).hits[0].source) == {"title", "brand"}
    *_, last = [reply async for reply in client.preview(each(pb.PreviewRequest(prefix="tele")))]
    assert set(last.hits[0].source) == {"title", "brand"}
    assert (await client.search(pb.SearchRequest(query="telly", facets=[{"field": "brand.keyword"}]))).facets
    for fields in (
        {"filters": [{"field": "price", "range": {"lt": {"number": 9}}}]},
        {"sort": [{"field": "price"}]},
        {"facets": [{"field": "category"}]},
        {"highlight_fields": ["text"]},
        *({"source_fields": [name]} for name in ("price", "*", "title.*", "title.,price", "titles")),
    ):
        request = ParseDict({"query": "telly"} | fields, pb.SearchRequest())
        with pytest.raises(Forbidden, match="not open"):
            await client.search(request)
        assert (await post(server.url, "Search", MessageToDict(request)))[0] == 403


@pytest.mark.parametrize("mutual", [False, True])
async def test_tls(start, tmp_path, client, mutual):
    authority, stranger = trustme.CA(), trustme.CA()
    files = {name: tmp_path / name for name in ("ca", "server", "friend", "stranger")}
    authority.cert_pem.write_to_path(files["ca"])
    for name, issuer in (("server", authority), ("friend", authority), ("stranger", stranger)):
        issuer.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(files[name])
    pair = files["server"]
    server = await start(tls_cert=pair, tls_key=pair, tls_client_ca=files["ca"] if mutual else None)

    with pytest.raises(Unavailable):
        await server.client().search(TELLY)
    with pytest.raises(aiohttp.ClientError):
        await post(server.url.replace("https", "http"), "Info", {})
    for cert in (files["friend"], files["stranger"], None):
        context = ssl.create_default_context(cafile=files["ca"])
        if cert:
            context.load_cert_chain(cert)
        calling = server.client(ca=files["ca"], cert=cert).search(TELLY)
        if cert == files["friend"] or not mutual:
            assert ids(await calling) == ids(client.search(TELLY))
            assert (await post(server.url, "Info", {}, tls=context))[0] == 200
        else:
            with pytest.raises(Unavailable):
                await calling
            with pytest.raises(aiohttp.ClientError):
                await post(server.url, "Info", {}, tls=context)


def test_listening_beyond_loopback_needs_authentication_or_a_flag(tmp_path):
    for host in ("0.0.0.0", "::", "", "search.example.com"):
        with pytest.raises(BadInput, match="--allow-anonymous"):
            check_exposure(ListenSettings(host=host))
        check_exposure(ListenSettings(host=host, allow_anonymous=True))
        check_exposure(ListenSettings(host=host, tokens=tmp_path))
    with pytest.raises(BadInput, match="needs both"):  # or the authority would be asked for nothing
        check_exposure(ListenSettings(host="0.0.0.0", tls_client_ca=tmp_path))
    with pytest.raises(BadInput, match="PEM"):
        check_exposure(ListenSettings(tls_cert=tmp_path / "none", tls_key=tmp_path / "none"))
