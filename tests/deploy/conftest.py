import secrets
from types import SimpleNamespace

import pytest
import trustme


@pytest.fixture(scope="session")
def credentials(tmp_path_factory):
    """A folder of the files that docs/deployment.md makes Secrets of, and a client's side of them."""
    folder, authority, token = tmp_path_factory.mktemp("credentials"), trustme.CA(), secrets.token_hex(24)
    certificate = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(folder / "ca.crt")
    certificate.cert_chain_pems[0].write_to_path(folder / "tls.crt")
    certificate.private_key_pem.write_to_path(folder / "tls.key")
    (folder / "tokens.toml").write_text(f'[[token]]\nname = "shop"\nsecret = "{token}"\n')
    return SimpleNamespace(folder=folder, ca=folder / "ca.crt", token=token)
