"""Routes that tell whether a model has gone stale."""

from typing import Annotated

import msgspec
from flask import Request
from msgspec import Meta

from ridgeserve.answers.drift import Drift, drift_of_tables
from ridgeserve.operations.evaluations import Evaluations, list_evaluations
from ridgeserve.operations.service import Service
from ridgeserve.settings.spec import RowOptions
from ridgeserve.web.requests import query_settings, read_payload
from ridgeserve.web.routes import Routes


class Period(msgspec.Struct, frozen=True):
    since: Annotated[
        float, Meta(ge=0, le=1e11, description="Only the traffic from this time on, in seconds since 1970.")
    ] = 0.0


routes = Routes(tag="monitoring")


@routes.add("POST", "/models/{ref}/drift", "predict", query=(RowOptions,), takes_table=True, replies={200: Drift})
def drift(service: Service, request: Request, ref: str) -> Drift:
    """Test whether rows are distributed as the training rows were."""
    name, version, model = service.models.get(ref)
    payload, options = read_payload(RowOptions, request, model.encoder, may_be_one_row=True)
    tables = payload.parts(options, model.encoder)
    return msgspec.structs.replace(drift_of_tables(model, tables, options.skips), model=name, version=version)


@routes.add("GET", "/models/{ref}/drift", "predict", query=(Period,), replies={200: Drift})
def live_drift(service: Service, request: Request, ref: str) -> Drift:
    """Test the rows that a version has been asked to predict."""
    served, since = service.models.get(ref), query_settings(Period, request).since
    service.traffic.flush()
    return msgspec.structs.replace(service.traffic.drift(served, since), model=served.name, version=served.version)


@routes.add("GET", "/models/{ref}/evaluations", "predict", replies={200: Evaluations})
def evaluations(service: Service, request: Request, ref: str) -> Evaluations:
    """List a version's recorded evaluations, beside the error that training reported."""
    return list_evaluations(service.store, ref)
