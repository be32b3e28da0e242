"""The protocols of other model servers, as thin adapters over the one prediction operation."""

from ridgeserve.web.routes import Routes

routes = Routes()
