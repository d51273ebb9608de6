# Any Debian-based image with Python 3.11 or later, and its venv module, will do.
ARG BASE=python:3.13-slim

FROM ${BASE} AS build
RUN python3 -m venv /opt/uv && /opt/uv/bin/pip install --no-cache-dir uv==0.14.0
ENV UV_PROJECT_ENVIRONMENT=/opt/fitline UV_PYTHON_DOWNLOADS=never UV_NO_CACHE=1
WORKDIR /source
# The dependencies first, so that a change to the code reuses their layer.
COPY pyproject.toml uv.lock ./
RUN /opt/uv/bin/uv sync --frozen --no-dev --extra postgres --extra cluster --no-install-project
COPY README.md ./
COPY openapi-examples openapi-examples
COPY app app
RUN /opt/uv/bin/uv sync --frozen --no-dev --extra postgres --extra cluster --no-editable

FROM ${BASE}
# The font draws Chinese, Japanese and Korean labels in PNG pictures.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends fonts-wqy-microhei \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-create-home fitline \
    && install --directory --owner fitline --mode 700 /data
COPY --from=build /opt/fitline /opt/fitline
ENV PATH=/opt/fitline/bin:$PATH FITLINE_DATABASE_URL=sqlite:////data/fitline.db MPLCONFIGDIR=/tmp/matplotlib
USER 10001
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=10s --start-period=30s \
    CMD ["python", "-c", "from http.client import HTTPConnection as C; c = C('127.0.0.1', 8000); c.request('GET', '/ready'); exit(c.getresponse().status != 200)"]
CMD ["fitline", "--host", "0.0.0.0"]
