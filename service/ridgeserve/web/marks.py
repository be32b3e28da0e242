"""The names under which a request's WSGI environment records what has been learnt about it."""

CALLER = "ridgeserve.caller"
ERROR = "ridgeserve.error"
FILES = "ridgeserve.files"
MODEL = "ridgeserve.model"
REQUEST_ID = "ridgeserve.request_id"
ROUTE = "ridgeserve.route"
