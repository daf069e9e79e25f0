# `altquery serve`, and `altquery triton` for CPUs. Build it from the repository's root.
FROM python:3.11.14-slim-bookworm AS build
# An index of CPU-only torch wheels saves several gigabytes.
ARG PIP_EXTRA_INDEX_URL
COPY . /source
RUN python -m venv /opt/altquery \
    && /opt/altquery/bin/pip install --no-cache-dir --constraint /source/constraints.txt "/source[triton]"

FROM python:3.11.14-slim-bookworm
# Triton's Python launcher links to libexpat.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libexpat1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --home-dir /tmp altquery \
    && install --directory --owner altquery --group altquery /store
COPY --from=build /opt/altquery /opt/altquery
ENV PATH=/opt/altquery/bin:$PATH
USER 1000:1000
ENTRYPOINT ["altquery"]
CMD ["serve", "/store/current"]
