# `altquery retrain`, `publish` and `rollback`. Build it from the repository's root.
FROM python:3.11.14-slim-bookworm AS build
# Without a GPU, an index of CPU-only torch wheels saves several gigabytes.
ARG PIP_EXTRA_INDEX_URL
COPY . /source
RUN python -m venv /opt/altquery \
    && /opt/altquery/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM python:3.11.14-slim-bookworm
# WordNet gives the task model its concepts.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends wordnet-base \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --home-dir /tmp altquery \
    && install --directory --owner altquery --group altquery /store
COPY --from=build /opt/altquery /opt/altquery
ENV PATH=/opt/altquery/bin:$PATH
USER 1000:1000
ENTRYPOINT ["altquery"]
CMD ["retrain", "/store"]
