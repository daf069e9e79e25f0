"""The connection to OpenSearch."""

import asyncio
import math
import ssl
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, Self, TypeAlias
from urllib.parse import quote, unquote, urlsplit

import orjson
from opensearchpy import AsyncHttpConnection, AWSV4SignerAsyncAuth
from opensearchpy.exceptions import ConnectionError as NoConnection

from altquery import allowance
from altquery.breaker import Breaker
from altquery.errors import AltqueryError, BadInput, NotFound, TooLate, Unavailable
from altquery.observe.spans import trace_headers
from altquery.settings import ClusterSettings

Json: TypeAlias = dict[str, Any]

CONNECTIONS = 64
SCROLL_PAGE = 2000
CHECK_SECONDS = 1.0  # a cluster that cannot say hello within this counts as down
WAIT_SHARE = 0.9  # of the time that a call has left, so that it can still be told why it failed
_EVERY_ERROR = range(300, 1000)  # read here, so that a search and an item of a multi-search fail alike
_NDJSON = {"content-type": "application/x-ndjson"}


def index_path(index: str) -> str:
    if not index.strip(". "):
        raise BadInput(f"'{index}' is no name for an index.")
    return "/" + quote(index, safe=",*")


class Cluster:
    def __init__(self, settings: ClusterSettings) -> None:
        self._timeout = settings.opensearch_timeout
        self._connection = _connect(settings)
        self._spare = _connect(settings)  # for the breaker's check, as the others may all be waiting
        self.url = self._connection.host  # without the password
        self._breaker = Breaker(f"OpenSearch at {self.url}", self._greet, CHECK_SECONDS)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._breaker.close()
        await self._connection.close()
        await self._spare.close()

    async def call(
        self,
        method: str,
        path: str,
        body: Json | list[Json] | None = None,
        params: Mapping[str, str] | None = None,
        patient: bool = False,
    ) -> Any:
        """One request. A list is sent as lines of JSON. Training and loading are `patient`."""
        headers = trace_headers() | (_NDJSON if isinstance(body, list) else {})
        data = _lines(body) if isinstance(body, list) else body and orjson.dumps(body)
        seconds = max(self._timeout, 120) if patient else self._timeout
        if (left := WAIT_SHARE * allowance.seconds_left()) <= 0:
            raise TooLate("The call's deadline passed before OpenSearch could be asked.")
        if left < math.inf:  # with no deadline, as in training, waiting is better than failing
            self._breaker.raise_if_open()
        try:
            # Giving up closes the connection, on which OpenSearch cancels the search.
            with self._reaching(seconds := min(seconds, left)):
                status, _, text = await self._connection.perform_request(
                    method, path, params, data or None, seconds, _EVERY_ERROR, headers
                )
            answer = orjson.loads(text)
        except Unavailable:
            if left < math.inf:
                self._breaker.suspect()
            raise
        except orjson.JSONDecodeError as error:
            raise self._failure(status, "its answer is not JSON") from error
        if status in _EVERY_ERROR:
            raise self._failure(status, (isinstance(answer, dict) and answer.get("error")) or text[:200])
        return answer

    async def search(self, index: str, *bodies: Json, **params: str) -> list[Json]:
        """The answers to one or more searches, in one round trip."""
        if len(bodies) == 1:
            return [await self.call("POST", f"{index_path(index)}/_search", bodies[0], params)]
        lines = [line for body in bodies for line in (params, body)]
        answers: list[Json] = (await self.call("POST", f"{index_path(index)}/_msearch", lines))["responses"]
        for answer in answers:
            if "error" in answer:
                raise self._failure(answer["status"], answer["error"])
        return answers

    async def scroll(self, index: str, body: Json) -> AsyncIterator[Json]:
        """Every hit of a search, or an error: never a part of them."""
        first = {"size": SCROLL_PAGE, "sort": ["_doc"]} | body
        answer = await self.call(
            "POST", f"{index_path(index)}/_search", first, {"scroll": "5m"}, patient=True
        )
        try:
            while True:
                if is_partial(answer):
                    raise Unavailable(f"Some shards of the index '{index}' did not answer.")
                if not answer["hits"]["hits"]:
                    return
                for hit in answer["hits"]["hits"]:
                    yield hit
                more = {"scroll": "5m", "scroll_id": answer["_scroll_id"]}
                answer = await self.call("POST", "/_search/scroll", more, patient=True)
        finally:
            with suppress(AltqueryError, KeyError):  # it expires by itself
                await self.call("DELETE", "/_search/scroll", {"scroll_id": answer["_scroll_id"]})

    @contextmanager
    def _reaching(self, seconds: float) -> Iterator[None]:
        try:
            yield
        except NoConnection as error:
            late = isinstance(error.info, asyncio.TimeoutError)
            cause = f"no answer within {seconds:.3g} s" if late else error.info
            raise Unavailable(
                f"OpenSearch at {self.url} cannot be reached ({cause}). "
                "Name the cluster with --opensearch, or start one with `altquery opensearch`."
            ) from error

    async def _greet(self) -> None:
        """Any answer will do, even a refusal."""
        with self._reaching(self._timeout):
            await self._spare.perform_request("GET", "/", timeout=self._timeout, ignore=_EVERY_ERROR)

    def _failure(self, status: int, error: Json | str) -> AltqueryError:
        if status in (401, 403):
            return Unavailable(f"OpenSearch at {self.url} refused the credentials (HTTP {status}).")
        if isinstance(error, str):
            return Unavailable(f"OpenSearch at {self.url} answered HTTP {status}: {error}")
        cause = (error.get("root_cause") or [error])[0]
        if cause["type"] == "index_not_found_exception":
            return NotFound(f"OpenSearch at {self.url} has no index '{cause.get('index')}'.")
        if status == 400 or "too_many" in cause["type"] or "maxClauseCount" in str(cause["reason"]):
            return BadInput(f"OpenSearch refused the request: {cause['reason']}")
        return Unavailable(f"OpenSearch at {self.url} failed: {cause['reason'] or cause['type']}")


def is_partial(answer: Json) -> bool:
    shards = answer["_shards"]
    return bool(answer["timed_out"] or shards["successful"] < shards["total"])


def _lines(items: Iterable[Json]) -> bytes:
    return b"".join(orjson.dumps(item, option=orjson.OPT_APPEND_NEWLINE) for item in items)


def _connect(settings: ClusterSettings) -> AsyncHttpConnection:
    try:
        url = urlsplit(
            settings.opensearch if "://" in settings.opensearch else f"http://{settings.opensearch}"
        )
        secure = url.scheme == "https"
        port = url.port or (443 if secure else 80)
    except ValueError as error:
        raise BadInput("--opensearch must be a URL such as http://127.0.0.1:9200.") from error
    if url.scheme not in ("http", "https") or not url.hostname:
        raise BadInput("--opensearch must be a URL such as http://127.0.0.1:9200.")
    user = settings.opensearch_user or unquote(url.username or "")
    password = settings.opensearch_password or unquote(url.password or "")
    return AsyncHttpConnection(
        url.hostname,
        port,
        use_ssl=secure,
        url_prefix=url.path,
        ssl_context=_tls(settings) if secure else None,
        http_auth=_aws_signer(settings) if settings.aws_region else (user, password) if user else None,
        maxsize=CONNECTIONS,
    )


def _tls(settings: ClusterSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.opensearch_ca)
        if settings.opensearch_cert:
            context.load_cert_chain(settings.opensearch_cert, settings.opensearch_key)
    except OSError as error:
        raise BadInput(
            f"--opensearch-ca, --opensearch-cert or --opensearch-key cannot be read: {error}"
        ) from error
    return context


def _aws_signer(settings: ClusterSettings) -> AWSV4SignerAsyncAuth:
    from botocore.session import Session  # slow to import, and few need it

    if not (credentials := Session().get_credentials()):
        raise BadInput("--aws-region is set, but no AWS credentials were found.")
    return AWSV4SignerAsyncAuth(credentials, settings.aws_region, "es")
