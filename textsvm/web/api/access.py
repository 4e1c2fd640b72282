"""Who may use the service: whoever has the API key or, without one, programs on this machine."""

import hmac
import re

from starlette.datastructures import Headers

from textsvm.web.api.contract import Refusal

_LOOPBACK = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)


def check_access(headers: Headers, api_key: str | None) -> None:
    if api_key is None:
        _refuse_other_sites(headers)
        return
    scheme, _, token = headers.get("authorization", "").partition(" ")
    given = token.strip() if scheme.lower() == "bearer" else headers.get("x-api-key", "")
    if not hmac.compare_digest(given.encode(), api_key.encode()):
        message = "Send the API key, in the header 'Authorization: Bearer KEY'."
        raise Refusal(401, message, {"WWW-Authenticate": "Bearer"})


def _refuse_other_sites(headers: Headers) -> None:
    """A page in the user's browser can reach loopback, but must then say where it is from.

    It either sends `Origin`, or has pointed its own name at this machine, which shows in `Host`.
    """
    host = headers.get("host", "localhost")
    if not _LOOPBACK.fullmatch(host) or headers.get("origin") not in (None, f"http://{host}"):
        raise Refusal(
            403,
            "Without an API key, this answers only programs that call it as localhost. To use it "
            "through a proxy, start it with TEXTSVM_API_KEY set.",
        )
