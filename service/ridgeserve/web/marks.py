"""The names under which a request's WSGI environment records what has been learnt about it."""

CALLER = "ridgeserve.caller"
ERROR = "ridgeserve.error"
FILES = "ridgeserve.files"
MODEL = "ridgeserve.model"
REQUEST_ID = "ridgeserve.request_id"
ROUTE = "ridgeserve.route"
# From the server: a function that says whether the service has been told to stop.
IS_STOPPING = "ridgeserve.is_stopping"
# From the server: a function to call before slow work, so that other requests need not wait for it.
STEP_ASIDE = "ridgeserve.step_aside"
