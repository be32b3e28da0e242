"""The web page, and the route behind its playground."""

from ridgeserve.web.routes import Routes

routes = Routes()
