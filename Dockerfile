FROM python:3.13-slim-bookworm AS build

RUN pip install --no-cache-dir uv==0.13.15
ENV UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 UV_PYTHON_DOWNLOADS=never UV_PROJECT_ENVIRONMENT=/opt/ridgeserve
WORKDIR /source

# The dependencies have a layer of their own, which a change to the code leaves cached.
COPY pyproject.toml uv.lock ./
RUN uv sync --locked --no-dev --extra dask --extra postgres --extra s3 --no-install-project

COPY LICENSE README.md hatch_build.py ./
COPY model_store model_store
COPY service service
RUN uv sync --locked --no-dev --extra dask --extra postgres --extra s3 --no-editable


FROM python:3.13-slim-bookworm

RUN useradd --uid 10001 --user-group --no-create-home --home-dir /data ridgeserve \
    && install -d -o ridgeserve -g ridgeserve -m 700 /data
COPY --from=build /opt/ridgeserve /opt/ridgeserve

ENV PATH=/opt/ridgeserve/bin:$PATH RIDGESERVE_HOME=/data RIDGESERVE_HOST=0.0.0.0 RIDGESERVE_PORT=8000
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000

# http.client, unlike urllib, never goes through a proxy that the environment names.
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ['RIDGESERVE_PORT'])); c.request('GET', '/ready'); raise SystemExit(c.getresponse().status != 200)"]

ENTRYPOINT ["ridgeserve"]
CMD ["serve"]
