"""Who may call, and what binds them: their tenant, their filters and the fields that they may name."""

import hashlib
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError

from altquery.errors import BadInput, Forbidden, Unauthenticated
from altquery.parse.fields import is_within
from altquery.parse.files import Watched, read_text
from altquery.v1 import query_pb2 as pb

SHORTEST_SECRET = 16

_Values: TypeAlias = Annotated[list[str | bool | int | float], Field(min_length=1)]
_VALUE_FIELDS = {str: "text", bool: "boolean", int: "integer", float: "number"}


class Caller(BaseModel):
    # Or a misspelt `tenant` would leave a token unrestricted.
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    name: str = ""
    tenant: Annotated[str, Field(min_length=1)] | None = None
    filters: dict[str, _Values] = {}

    @property
    def is_restricted(self) -> bool:
        return bool(self.tenant or self.filters)


class _Token(Caller):
    secret: SecretStr = Field(min_length=SHORTEST_SECRET, strict=False)


class _TokenFile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    token: list[_Token] = []


ANYONE = Caller()


class Access:
    def __init__(self, tokens: Path | None, fields: Sequence[str] = ()) -> None:
        self._tokens = Watched(tokens, _read_tokens) if tokens else None
        self._fields = fields

    def identify(self, authorization: str) -> Caller:
        if not self._tokens:
            return ANYONE
        scheme, _, secret = authorization.partition(" ")
        if scheme.lower() != "bearer" or not (caller := self._tokens.current().get(_digest(secret.strip()))):
            raise Unauthenticated("This server needs a valid token, sent as `authorization: Bearer TOKEN`.")
        return caller

    def bind(self, caller: Caller, message: Any) -> None:
        """Refuses a request that reaches too far, and writes the caller's own conditions into it."""
        if self._fields:
            self._keep_to_fields(message)
        if caller.tenant and hasattr(message, "tenant"):
            if message.tenant not in ("", caller.tenant):
                raise Forbidden("This token is another tenant's.")
            message.tenant = caller.tenant
        if caller.filters and hasattr(message, "filters"):
            for field, values in caller.filters.items():
                kinds: list[dict[str, Any]] = [{_VALUE_FIELDS[type(value)]: value} for value in values]
                message.filters.add(field=field, term=pb.Filter.Term(values=[pb.Value(**k) for k in kinds]))

    def _keep_to_fields(self, message: Any) -> None:
        named = [each.field for part in ("filters", "sort", "facets") for each in getattr(message, part, ())]
        named += [
            name for part in ("source_fields", "highlight_fields") for name in getattr(message, part, ())
        ]
        if refused := [name for name in named if not is_within(name, [*self._fields, "_id", "_score"])]:
            raise Forbidden(
                f"The field '{refused[0]}' is not open to callers. These are: {', '.join(self._fields)}."
            )
        if hasattr(message, "source_fields") and not message.source_fields:
            message.source_fields.extend(self._fields)


def _digest(secret: str) -> bytes:
    """Looked up by this, a secret gives nothing away through the time that the look takes."""
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def _read_tokens(path: Path) -> dict[bytes, Caller]:
    """No message quotes the file: it is made of secrets."""
    try:
        tokens = _TokenFile.model_validate(tomllib.loads(read_text(path))).token
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{path} is not TOML ({str(error).rpartition('(')[2]}.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        place = fault["loc"][1:3]
        where = f"Token {int(place[0]) + 1}, {'.'.join(map(str, place[1:]))}" if place else "A key"
        raise BadInput(f"{path} must be [[token]] tables. {where}: {fault['msg']}.") from None
    callers: dict[bytes, Caller] = {_digest(token.secret.get_secret_value()): token for token in tokens}
    if len(callers) < len(tokens):
        raise BadInput(f"Two tokens in {path} have the same secret.")
    return callers
