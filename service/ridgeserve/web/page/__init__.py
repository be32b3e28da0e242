"""The web page, the routes that exist for its sake, and the viewer of the API."""

from ridgeserve.web.page import assets, playground, viewer

routes = [*assets.routes, *playground.routes, *viewer.routes]
