"""The routes."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Annotated, Any

from fastapi import FastAPI, File, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.requests import ClientDisconnect

from nearwise import progress
from nearwise.errors import InputError
from nearwise.formats.pictures import count_pixels
from nearwise.formats.writing import as_csv
from nearwise.report.document import as_json
from nearwise.server.access import Access, Guard, Lanes
from nearwise.server.parameters import PREDICT_BODY, PredictQuery, ReadForm, ReadQuery
from nearwise.server.service import Service, TooManyRows

_PAGE = Path(__file__).with_name("page")
_POLICY = "default-src 'self'; img-src 'self' data: blob:; base-uri 'none'; frame-ancestors 'none'"
_SMALL_BYTES, _SMALL_PIXELS = 256 << 10, 1 << 20


class _Warnings(progress.Listener):
    """One request's warnings go back with its answer, and name an option as its address would."""

    def __init__(self) -> None:
        self.said: dict[str, None] = {}

    def warn(self, message: str) -> None:
        self.said[message] = None

    def option(self, name: str, value: object) -> str:
        if value is None:
            return f'"{name}"'
        return f"{name}={str(value).lower() if isinstance(value, bool) else value}"


def create_app(service: Service, access: Access) -> FastAPI:
    app = FastAPIOffline(
        title="nearwise",
        version=version("nearwise"),
        summary="Label handwritten digits and table rows by their nearest examples.",
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        exception_handlers={InputError: _refuse, RequestValidationError: _refuse, ClientDisconnect: _refuse},
    )
    app.mount("/page", StaticFiles(directory=_PAGE))
    lanes = Lanes()
    about = service.fitted.to_dict() | {
        "status": "ok",
        "reads": service.reads,
        "neighbours": access.neighbours,
        "limits": {"bytes": access.most_bytes, "rows": access.most_rows},
    }

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_PAGE / "index.html", headers={"Content-Security-Policy": _POLICY})

    @app.get("/health")
    async def health() -> Response:
        """The model, its classes and columns, and this server's limits."""
        return _json(about)

    @app.post("/predict", openapi_extra=PREDICT_BODY)
    async def predict(request: Request, query: Annotated[PredictQuery, Query()]) -> Response:
        """Label JSON rows or a CSV. With `Accept: text/csv`, the answer is the table alone."""

        def work() -> Response:
            body, kind = upload.file.read(), upload.content_type or ""
            is_json = "json" in kind or ("csv" not in kind and body[:100].lstrip().startswith((b"{", b"[")))
            with progress.listening(warnings := _Warnings()):
                name = upload.filename or "The body"
                prediction = service.predict(body, name, is_json, access.most_rows, **query.model_dump())
            if request.headers.get("accept", "").startswith("text/csv"):
                return Response(as_csv(prediction.frame), media_type="text/csv")
            return _json(
                prediction.to_dict() | {"columns": prediction.frame.columns, "warnings": list(warnings.said)}
            )

        async with _content(request) as upload:
            return await lanes.run(work, large=(upload.size or 0) > _SMALL_BYTES)

    @app.post("/read")
    async def read(form: Annotated[ReadForm, File()], query: Annotated[ReadQuery, Query()]) -> Response:
        """Read the digits in a photo. A shape model of other things labels the picture as a whole."""
        options = query.model_dump() | form.model_dump(exclude={"image"}, exclude_unset=True)
        if options["neighbours"] and not access.neighbours:
            raise HTTPException(403, "Neighbours are training data. Start the server with --neighbours.")
        file, name = form.image.file, form.image.filename or "The image"

        def work() -> Response:
            file.seek(0)
            with progress.listening(_Warnings()):
                return _json(service.read(file.read(), name, **options))

        return await lanes.run(work, large=await run_in_threadpool(count_pixels, file, name) > _SMALL_PIXELS)

    app.add_middleware(Guard, access=access)
    return app


@asynccontextmanager
async def _content(request: Request) -> AsyncIterator[UploadFile]:
    """The one file of a form, or else the body. While it waits its turn, a large one is kept on disk."""
    if request.headers.get("content-type", "").startswith("multipart/form-data"):
        async with request.form(max_files=1) as form:
            uploads = list(form.values())
            if len(uploads) != 1 or not isinstance(uploads[0], UploadFile):
                raise InputError("The form must hold one file and nothing else. Options go in the address.")
            yield uploads[0]
        return
    with SpooledTemporaryFile(_SMALL_BYTES) as file:
        upload = UploadFile(file, size=0, headers=request.headers)  # type: ignore[arg-type]
        async for chunk in request.stream():
            await upload.write(chunk)
        await upload.seek(0)
        yield upload


def _json(document: dict[str, Any]) -> Response:
    return Response(as_json(document), media_type="application/json")


def _refuse(_request: Request, error: Any) -> Response:
    if isinstance(error, RequestValidationError):
        causes = (f"{' '.join(map(str, each['loc']))}: {each['msg']}." for each in error.errors())
        return JSONResponse({"detail": " ".join(causes)}, 422)
    detail = str(error).encode(errors="replace").decode()  # JSON can spell a half of a surrogate pair
    return JSONResponse({"detail": detail}, 413 if isinstance(error, TooManyRows) else 400)
