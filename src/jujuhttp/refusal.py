"""How a request is turned away."""

from collections.abc import Mapping

from starlette.responses import JSONResponse

from jujucore import ErrorCode
from jujucore.messages import well_formed


class Refusal(Exception):
    """An answer in the form that OAuth gives its errors."""

    def __init__(
        self, status: int, error: str, description: str, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(description)
        self.status = status
        self.error = error
        self.description = description
        self.headers = dict(headers or {})
        if status in (429, 503):
            self.headers.setdefault("Retry-After", "1")

    def response(self) -> JSONResponse:
        body = {"error": self.error, "error_description": well_formed(self.description)}
        if self.status == 401:
            body["code"] = ErrorCode.AUTH_REQUIRED
        return JSONResponse(body, self.status, self.headers)
