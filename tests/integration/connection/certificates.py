"""A root, an intermediate below it, a stranger, and what they have signed."""

import ipaddress
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

LOOPBACK = [x509.IPAddress(ipaddress.ip_address("127.0.0.1")), x509.DNSName("api.test")]


def write_certificates(folder):
    """Each as NAME.crt and NAME.key. One that the intermediate signed is followed by the intermediate's."""
    issued = {}

    def issue(name, issuer=None, hosts=(), ca=False, days=1):
        key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
        subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
        signer_name, signer_key = issued.get(issuer, (subject, key))
        builder = (
            x509.CertificateBuilder(signer_name, subject, key.public_key(), x509.random_serial_number())
            .not_valid_before(now - timedelta(days=2))
            .not_valid_after(now + timedelta(days=days))
            .add_extension(x509.BasicConstraints(ca=ca, path_length=None), critical=True)
        )
        if hosts:
            builder = builder.add_extension(x509.SubjectAlternativeName(hosts), critical=False)
        pem = serialization.Encoding.PEM
        chain = (folder / "intermediate.crt").read_bytes() if issuer == "intermediate" else b""
        (folder / f"{name}.crt").write_bytes(builder.sign(signer_key, hashes.SHA256()).public_bytes(pem) + chain)
        private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        (folder / f"{name}.key").write_bytes(private)
        issued[name] = (subject, key)

    issue("root", ca=True)
    issue("stranger", ca=True)
    issue("intermediate", "root", ca=True)
    issue("server", "intermediate", LOOPBACK)
    issue("pinned", "root", LOOPBACK)
    issue("expired", "root", LOOPBACK, days=-1)
    issue("impostor", "stranger", LOOPBACK)
    issue("named", "root", [x509.DNSName("other.test")])
    issue("api.test", "root")
    issue("alice", "root")
    issue("bob", "intermediate")
    return folder
