---
security_fixes:
  - >-
    all modules - an OIDC issuer's certificate is now verified before a refresh token is sent. If your issuer has a
    private CA, give it as ``idp-certificate-authority``, as for kubectl.
  - all modules - ``insecure-skip-tls-verify`` with the text ``"false"`` no longer turns verification off.
minor_changes:
  - all modules - a run's first line says which kubeconfig or service account it uses.
bugfixes:
  - >-
    all modules - a kubeconfig user with several credentials now connects as in kubectl. ``tokenFile`` comes before
    ``token``; a token or a password comes before OIDC and ``exec``; a client certificate comes before ``exec``; and a
    login in the server's URL comes before them all.
  - >-
    all modules - a refresh token that the OIDC issuer replaces is saved to the kubeconfig, unless ``persist_config`` is
    ``false``. Before, a run could leave you logged out.
  - all modules - OIDC works with no ``client-secret`` or no ``id-token``, and an issuer that is down gets a plain error.
  - all modules - a ``certificate-authority`` may be an intermediate or the server's own certificate.
  - all modules - ``as-uid`` and ``as-user-extra`` are sent, and so are names and passwords beyond Latin-1.
  - all modules - an exec plugin with ``provideClusterInfo`` is told a CA that is given as a file.
  - >-
    all modules - ``NO_PROXY`` is read as kubectl reads it. In it, ``.example.com`` no longer covers ``example.com``
    itself. In the option ``no_proxy`` it still does.
  - all modules - an empty token file, a broken ``id-token`` or an unknown auth provider is an error, and not anonymous access.
