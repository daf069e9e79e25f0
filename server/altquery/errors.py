"""Every error that a user is meant to read. The API maps them to gRPC codes, the command to exit statuses."""


class AltqueryError(Exception):
    """A failure whose message names its cause."""


class BadInput(AltqueryError):
    """A request, option or file is wrong."""


class NotFound(AltqueryError):
    """An index, bundle or file does not exist."""


class NotTrained(AltqueryError):
    """The bundle or the server lacks what a call needs."""


class DamagedBundle(AltqueryError):
    """A bundle does not match its manifest."""


class Unavailable(AltqueryError):
    """OpenSearch, Triton or a download cannot be reached."""


class TooLate(Unavailable):
    """A call's deadline passed."""


class Overloaded(AltqueryError):
    """The server has no room for another call."""


class Unauthenticated(AltqueryError):
    """A call has no token, or one that is not known."""


class Forbidden(AltqueryError):
    """A caller asked for a tenant or a field that is not theirs."""
