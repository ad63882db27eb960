"""Whose certificates are trusted: the system's authorities, certifi's, and those that the operator adds."""

import os
import ssl
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

import certifi

VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR")


def context() -> ssl.SSLContext:
    return _context(*map(os.environ.get, VARIABLES))


@cache
def _context(_file: str | None, _folder: str | None) -> ssl.SSLContext:
    """OpenSSL reads both variables by itself. They are arguments only to key the cache."""
    trusted, system = ssl.create_default_context(), ssl.get_default_verify_paths()
    # OpenSSL drops the system's store for the variables, but a company's proxy seldom inspects every host.
    # Some builds of Python, such as python.org's for macOS, have no system store at all.
    bundles = {os.path.realpath(bundle) for bundle in (system.openssl_cafile, certifi.where())}
    for bundle in bundles - {os.path.realpath(system.cafile or "")}:
        with suppress(OSError):
            trusted.load_verify_locations(cafile=bundle)
    trusted.load_verify_locations(capath=system.openssl_capath)
    return trusted


def problems() -> Iterator[str]:
    """OpenSSL ignores what it cannot read."""
    if file := os.environ.get("SSL_CERT_FILE"):
        try:
            ssl.create_default_context(cafile=file)
        except ssl.SSLError:
            yield f"SSL_CERT_FILE ({file}) should hold certificates in PEM form: -----BEGIN CERTIFICATE-----."
        except OSError as error:
            yield f"SSL_CERT_FILE ({file}) can't be read: {error.strerror}."
    if (folders := os.environ.get("SSL_CERT_DIR")) and not any(map(os.path.isdir, folders.split(os.pathsep))):
        yield f"SSL_CERT_DIR ({folders}) is not a folder."
