"""Certificates and keys, from a kubeconfig's fields to a TLS context."""

import base64
import ssl
import tempfile
from pathlib import Path

from podtug.clients.entries import Server
from podtug.clients.errors import KubeconfigError
from podtug.clients.kubeconfig import Entry


def file_or_data(entry: Entry, field: str, path: str, data: str = "") -> bytes:
    """The content of `field`, or of its `-data` twin. A path is quoted only where no secret could be in its place."""
    if data:
        try:
            return base64.b64decode("".join(data.split()), validate=True)
        except ValueError:
            raise KubeconfigError(f"The {field}-data of {entry} is not base64") from None
    try:
        return entry.path(path).read_bytes() if path else b""
    except (OSError, ValueError) as error:
        shown = f" ({path})" if field.endswith("authority") and len(path) < 200 else ""
        why = error.strerror if isinstance(error, OSError) else "it is not a path"
        raise KubeconfigError(f"Cannot read the {field} file{shown} of {entry}: {why}") from None


def authority_of(cluster: Entry) -> bytes:
    server = cluster.read(Server)
    return file_or_data(
        cluster, "certificate-authority", server.certificate_authority, server.certificate_authority_data
    )


def trusting(authority: bytes, entry: Entry) -> ssl.SSLContext:
    """With no authority, it trusts what this machine does."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if not authority:
        context.load_default_certs()
        return context
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # Go trusts an intermediate that it is given
    try:
        context.load_verify_locations(cadata=authority.decode("ascii", "ignore"))
    except (ssl.SSLError, ValueError):
        raise KubeconfigError(f"The certificate authority of {entry} is not PEM") from None
    return context


def present(context: ssl.SSLContext, certificate: bytes, key: bytes, user: Entry) -> None:
    """Has the context show a client certificate. OpenSSL takes it only from a file, which lasts for just that long."""

    def refuse_passphrase() -> str:
        raise KubeconfigError(f"The client key of {user} is encrypted, and a kubeconfig has no place for a passphrase")

    try:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "client.pem")
            file.write_bytes(certificate + b"\n" + key)
            context.load_cert_chain(file, password=refuse_passphrase)
    except ssl.SSLError as error:
        is_mismatch = error.reason in ("KEY_VALUES_MISMATCH", "KEY_TYPE_MISMATCH", "NO_CERTIFICATE_ASSIGNED")
        why = "its key is another certificate's" if is_mismatch else "it or its key is missing, or is not PEM"
        raise KubeconfigError(f"Cannot use the client certificate of {user}: {why}") from None
    except OSError as error:
        raise KubeconfigError(f"The client certificate of {user} needs a temporary folder: {error.strerror}") from None
