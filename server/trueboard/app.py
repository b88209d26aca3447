from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib.metadata import version

import anyio
from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from trueboard.accounts.routes import router as accounts
from trueboard.accounts.single_sign_on import Provider
from trueboard.api import documentation, operations
from trueboard.api.arriving import NotingArrivals
from trueboard.api.headers import HeadAsGet, StandardHeaders
from trueboard.api.observing import Observed
from trueboard.api.unread_bodies import UnreadBodies
from trueboard.backend import Backend
from trueboard.competitions.routes import router as competitions
from trueboard.core.noise import Sampler, discrete_gaussian
from trueboard.datasets.routes import router as datasets
from trueboard.datasets.waiting import WaitingUploads
from trueboard.errors import Problem
from trueboard.leaderboard.routes import router as leaderboard
from trueboard.planning.routes import router as planning
from trueboard.plugins import load_plugins
from trueboard.settings import Settings
from trueboard.submissions.host_routes import router as entries
from trueboard.submissions.routes import router as submissions
from trueboard.teams.routes import router as teams
from trueboard.teams.staff_routes import router as staff
from trueboard.web.site import add_pages, error_response
from trueboard.web.static_copy import router as static_copy

_API = "/api/v1"
_HEAVY_JOBS_AT_ONCE = 2
_DOWNLOAD_THREADS = 2
_LIGHT_JOBS_AT_ONCE = 8  # fewer than a worker's connections to PostgreSQL


def create_app(settings: Settings | None = None, sampler: Sampler = discrete_gaussian) -> FastAPI:
    """One worker's application, on a database that is migrated already. Settings default to the environment's.

    A `sampler` other than the default is for tests: a certificate holds only if nobody can predict the noise.
    """
    backend = Backend(settings or Settings(), sampler)
    load_plugins(backend.settings.plugins)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        app.state.model_work = anyio.CapacityLimiter(backend.settings.models_at_once)
        app.state.heavy_work = anyio.CapacityLimiter(_HEAVY_JOBS_AT_ONCE)
        app.state.download_work = anyio.CapacityLimiter(_DOWNLOAD_THREADS)
        with (
            backend.arrivals.telling_the_others(),
            ThreadPoolExecutor(_LIGHT_JOBS_AT_ONCE) as app.state.light_work,
        ):
            yield
        backend.database.engine.dispose()

    app = FastAPI(
        title="trueboard",
        version=version("trueboard"),
        description="A leaderboard that cannot be overfitted without anyone knowing.",
        lifespan=lifespan,
        docs_url=None,  # FastAPI's own pages load scripts from another host
        redoc_url=None,
        responses=documentation.refusals(),
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.backend = backend
    app.state.waiting_uploads = WaitingUploads()
    app.state.sign_on_provider = Provider(backend.settings) if backend.settings.oidc_issuer else None
    for router in (
        submissions,
        entries,
        competitions,
        datasets,
        teams,
        staff,
        accounts,
        leaderboard,
        static_copy,
        planning,
    ):
        documentation.describe_json_bodies(router)
        app.include_router(router, prefix=_API)
    app.include_router(operations.router)
    add_pages(app)
    for kind in (Problem, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, error_response)
    app.add_middleware(HeadAsGet)
    app.add_middleware(StandardHeaders)
    app.add_middleware(Observed, prefix=_API, log_requests=backend.settings.log_requests)
    app.add_middleware(UnreadBodies)
    app.add_middleware(NotingArrivals, arrivals=backend.arrivals)
    app.openapi = lambda: documentation.openapi(app)  # type: ignore[method-assign]
    return app
