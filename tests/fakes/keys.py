"""One RSA key for all the fakes that check signatures, since making one is slow."""

from datetime import UTC, datetime
from functools import cache
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa


@cache
def private_key():
    return rsa.generate_private_key(65537, 2048)


def as_pem(key):
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    return key.private_bytes(*form, serialization.NoEncryption()).decode()


@cache
def certificate():
    """As PEM. It is its own authority, and is for 127.0.0.1."""
    name = x509.Name.from_rfc4514_string("CN=127.0.0.1")
    span = datetime(2020, 1, 1, tzinfo=UTC), datetime(2099, 1, 1, tzinfo=UTC)
    draft = x509.CertificateBuilder(name, name, private_key().public_key(), 1, *span)
    host = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    signed = draft.add_extension(host, False).sign(private_key(), hashes.SHA256())
    return signed.public_bytes(serialization.Encoding.PEM).decode()
