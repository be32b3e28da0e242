"""The web page, and the routes that exist for its sake."""

from ridgeserve.web.page import assets, playground, preview

routes = [*assets.routes, *preview.routes, *playground.routes]
