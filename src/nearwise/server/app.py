"""The routes."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, File, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi_offline import FastAPIOffline
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from nearwise import progress
from nearwise.commands.predict.options import PredictOptions
from nearwise.errors import InputError
from nearwise.formats.limits import TooLarge, budget
from nearwise.report.document import as_json
from nearwise.server import replies, schemas
from nearwise.server.access import Access, Guard, Lanes
from nearwise.server.confinement import Confinement
from nearwise.server.fields import example_csv, example_row, fields, has_form
from nearwise.server.messages import Messages, PageMessages
from nearwise.server.parameters import ExplainQuery, PredictQuery, ReadForm, ReadQuery
from nearwise.server.pictures import Sheet, label_whole, one_page, read_digits
from nearwise.server.preview import preview
from nearwise.server.service import Service
from nearwise.server.tables import Tables
from nearwise.server.uploads import Upload, received

FOR_PAGE = "application/vnd.nearwise.page+json"
"""What the page accepts: the usual answer, worded for a person, with what else the page shows."""

_PAGE = Path(__file__).with_name("page")
# Python's own guess would come from the registry on Windows, where a script is often plain text.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'"
_PAGE_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cache-Control": "no-cache",  # or a browser could mix the modules of two versions
}
_SMALL_PIXELS = 1 << 20

Work = Callable[[Messages], Response]


def create_app(service: Service, access: Access) -> Guard:
    """The routes behind their guard. A proxy's callers may be anywhere, so theirs may hide training rows."""
    routes = cache(partial(_routes, service, Lanes(), Confinement(access.most_bytes)))
    proxied = replace(access, neighbours=access.neighbours and access.through_proxy)
    return Guard(routes(access), access, routes(proxied))


def _routes(service: Service, lanes: Lanes, confinement: Confinement, access: Access) -> FastAPI:
    app = FastAPIOffline(
        title="nearwise",
        version=version("nearwise"),
        summary="Predict classes and numbers for table rows, and label digits, by their nearest examples.",
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        exception_handlers={
            RequestValidationError: _refuse_options,
            InputError: _refuse,
            ClientDisconnect: _refuse,
        },
    )
    predictor, tables = service.fitted.predictor, Tables(service.fitted, access, confinement)
    about = as_json(_about(service, access))
    row = example_row(predictor, neighbours=access.neighbours)
    files = {path.name: path.read_bytes() for path in _PAGE.iterdir() if path.suffix in _TYPES}

    async def run(request: Request, query: BaseModel, work: Work, *, large: bool) -> Response:
        """Do the work on a thread, with its messages kept for this request."""
        messages = (PageMessages if _from_page(request) else Messages)(type(query).model_fields)
        with progress.listening(messages), budget(access.most_bytes):
            try:
                return await lanes.run(lambda: work(messages), large=large)
            except InputError as error:
                status = 413 if isinstance(error, TooLarge) else 400
                raise HTTPException(status, messages.worded(str(error))) from None

    @app.get("/", include_in_schema=False)
    @app.get("/page/{name}", include_in_schema=False)
    async def page_file(request: Request) -> Response:
        if (name := request.path_params.get("name", "index.html")) not in files:
            raise HTTPException(404)
        return Response(files[name], media_type=_TYPES[Path(name).suffix], headers=_PAGE_HEADERS)

    @app.get("/health", responses={200: {"model": schemas.Health}})
    async def health() -> Response:
        """The model, its classes and columns, and this server's limits."""
        return Response(about, media_type="application/json")

    @app.post(
        "/predict",
        openapi_extra=schemas.rows_body(row, example_csv(row), alone=False),
        responses=schemas.responses(schemas.Prediction, "text/csv"),
    )
    async def predict(request: Request, query: Annotated[PredictQuery, Query()]) -> Response:
        """Label JSON rows, a CSV, a workbook or Parquet. `Accept: text/csv` gets the table alone."""

        def work(messages: Messages) -> Response:
            options = _options(query, upload)
            if _from_page(request):
                summary, frame = tables.predict_for_page(upload, options)
                return replies.with_csv(summary | messages.to_dict(), frame)
            summary, frame = tables.predict(upload, options)
            if request.headers.get("accept", "").startswith("text/csv"):
                return replies.table(frame, messages.to_dict()["warnings"])
            return replies.with_rows(summary | {"columns": frame.columns} | messages.to_dict(), frame)

        async with received(request) as upload:
            return await run(request, query, work, large=upload.large)

    @app.post(
        "/explain",
        openapi_extra=schemas.rows_body(row, example_csv(row), alone=True),
        responses=schemas.responses(schemas.Explanation),
    )
    async def explain(request: Request, query: Annotated[ExplainQuery, Query()]) -> Response:
        """One row's answer, its probability, the columns that weighed most and the nearest training rows."""

        def work(messages: Messages) -> Response:
            answer = tables.explain_for_page if _from_page(request) else tables.explain
            return replies.document(answer(upload, _options(query, upload)) | messages.if_any())

        async with received(request) as upload:
            return await run(request, query, work, large=upload.large)

    @app.post("/read", responses=schemas.responses(schemas.Reading), include_in_schema=bool(service.reads))
    async def read(
        request: Request, form: Annotated[ReadForm, File()], query: Annotated[ReadQuery, Query()]
    ) -> Response:
        """Read the digits in a photo. A shape model of other things labels the picture as a whole."""
        options = query.model_dump() | form.model_dump(exclude={"image"}, exclude_unset=True)
        neighbours, page = options.pop("neighbours"), options.pop("page")
        upload = Upload.of(form.image, "the image")
        if neighbours and not access.neighbours:
            raise HTTPException(403, "Neighbours are training data. Start the server with --neighbours.")

        def work(messages: Messages) -> Response:
            content, pages = one_page(upload.read(), upload.name, page)
            if service.reader:
                document = read_digits(service.reader, content, upload.name, neighbours, options)
            else:
                document = label_whole(predictor, content, upload.name, neighbours, options)
            if _from_page(request):
                boxes = [each["box"] for each in (*document["digits"], *document.get("numbers", ()))]
                document |= {"parts": preview(content, upload.name, boxes), "pages": pages}
            return replies.document(document | {"page": page or 1} | messages.if_any())

        pixels = await run_in_threadpool(upload.count_pixels)  # only the first page is measured
        return await run(request, query, work, large=pixels > _SMALL_PIXELS or page not in (None, 1))

    @app.post("/sheet", include_in_schema=False)
    async def sheet(request: Request, cells: Sheet) -> Response:
        """A corrected reading as a file, for the page to download."""
        return await run(request, cells, lambda _: Response(cells.written()), large=True)

    return app


def _about(service: Service, access: Access) -> dict[str, Any]:
    predictor = service.fitted.predictor
    expectation = predictor.expectation
    form = fields(predictor, neighbours=access.neighbours) if has_form(predictor.recipe) else []
    return service.fitted.to_dict() | {
        "status": "ok",
        "fields": [field._asdict() for field in form],
        "expectation": expectation and expectation.in_words,
        "warnings": list(expectation.warnings(weighted=True)) if expectation else [],
        "reads": service.reads,
        "neighbours": access.neighbours,
        "limits": {"bytes": access.most_bytes, "rows": access.most_rows},
    }


def _from_page(request: Request) -> bool:
    return request.headers.get("accept") == FOR_PAGE


def _options(query: BaseModel, upload: Upload) -> PredictOptions:
    return PredictOptions.parse({"encoding": upload.charset} | query.model_dump(exclude_none=True))


def _refuse(_request: Request, error: Exception) -> Response:
    return JSONResponse({"detail": str(error)}, 400)


def _refuse_options(_request: Request, error: RequestValidationError) -> Response:
    causes = (f"{' '.join(map(str, each['loc']))}: {each['msg']}." for each in error.errors())
    return JSONResponse({"detail": " ".join(causes)}, 422)
